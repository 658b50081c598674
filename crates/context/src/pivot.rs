//! Resolves a pivot to the entry to navigate to and the message that follows it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use thresh_host::Session;
use thresh_session::outline::{EntryShape, PromptAuthor};
use ts_rs::TS;

use crate::anchors;
use crate::changed_files::describe_changes;
use crate::user_input::has_user_input;
use thresh_session::branch::Branch;

/// Sent once Pi is idle after the `context` tool call `call_id` requested a pivot.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PivotRequest {
    pub call_id: String,
    pub target: String,
    pub carryover: String,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PivotTarget {
    pub entry: String,
    pub message: String,
}

pub(crate) fn resolve_pivot(branch: &Branch, session: &Session, request: &PivotRequest) -> Result<PivotTarget> {
    let (anchor_index, anchor) = anchors::find_anchor(branch, &request.target)?;
    let pivot_index = branch
        .iter_exchanges(anchor_index)
        .rfind(|exchange| exchange.call.id == request.call_id)
        .map_or(anchor_index, |exchange| exchange.index);
    let is_user_prompt = |shape: &EntryShape| matches!(shape, EntryShape::Prompt { author: PromptAuthor::User, .. });
    // Calls in the same reply as the pivot may precede it.
    let pivot_reply = branch.entries.range(..pivot_index).rfind(|(index, _)| branch.get_reply(**index).is_some());
    ensure!(
        !branch.iter_exchanges(pivot_reply.map_or(pivot_index, |(index, _)| *index)).any(has_user_input),
        "it would discard an answer that you gave after it"
    );
    ensure!(
        !branch.entries.range(pivot_index..).any(|(_, entry)| is_user_prompt(&entry.shape)),
        "it would discard a message that you sent after it"
    );

    // Keep the results of all tool calls in the anchor's turn, so that none is left unpaired.
    let next_reply = branch
        .entries
        .keys()
        .find(|reply| **reply > anchor_index && branch.get_reply(**reply).is_some())
        .unwrap_or(&usize::MAX);
    let target_index = branch
        .iter_exchanges(anchor_index)
        .take_while(|exchange| exchange.index < *next_reply)
        .last()
        .map_or(anchor_index, |exchange| exchange.index);
    let summary = if branch.get_exchange(anchor_index).is_some() {
        String::new()
    } else {
        format!("Its summary: {}\n", anchor.summary)
    };
    let message = format!(
        "You pivoted back to anchor \"{}\".\n{summary}Your carry-over: {}\n{}\nContinue the task from here.",
        anchor.name,
        request.carryover,
        describe_changes(branch, session, anchor_index)
    );
    Ok(PivotTarget { entry: branch.get_entry_id(target_index), message })
}
