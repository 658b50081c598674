//! The plan that the adapter applies to a request.

use serde::Serialize;
use thresh_session::fold_record::FoldRecord;
use ts_rs::TS;

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RequestPlan {
    pub batch: Option<FoldBatch>,
    /// Suffixes of the last two fold batches, newest first, by which the adapter locates them in a payload.
    pub breakpoint_texts: Vec<String>,
    pub replan_thresholds: ReplanThresholds,
}

/// Limits within which the adapter may skip planning, provided that only tool calls, their results and this plan's
/// batch are appended.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ReplanThresholds {
    pub max_turn_count: usize,
    /// Exclusive limit on the request size.
    pub max_tokens: usize,
    /// Unix time at which the prompt cache expires.
    pub deadline_ms: i64,
}

/// Edits that are applied to one request and become `context_edit` entries unless it fails.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FoldBatch {
    pub edits: Vec<MessageEdit>,
    pub attempted_record: FoldRecord,
    pub committed_record: FoldRecord,
}

/// Replacement content, derived from the message's projected content. Empty content omits the message.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MessageEdit {
    pub target: String,
    /// The rendered `<folded_calls>` block, which precedes `parts`.
    pub first_block_text: Option<String>,
    pub parts: Vec<ContentPart>,
}

impl MessageEdit {
    /// Returns true if any of the message's existing blocks stays in the request.
    pub(crate) fn retains_content(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, ContentPart::Existing(_)))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(untagged)]
pub enum ContentPart {
    /// The index of one of the message's existing blocks.
    Existing(usize),
    /// A text block that joins the text of `entries`, between `prefix` and `suffix`.
    Moved { entries: Vec<String>, prefix: &'static str, suffix: &'static str },
}
