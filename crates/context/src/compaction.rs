//! Preserves references to folded calls across Pi's compaction.

use serde::Serialize;
use std::collections::BTreeSet;
use thresh_session::outline::PromptAuthor;
use ts_rs::TS;

use crate::edits::EditBuilder;
use thresh_session::branch::{Branch, Exchange};

use thresh_session::projection::{Projection, Step};

#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CompactionAdvice {
    /// True if the next request's fold batch frees enough tokens to cancel the compaction.
    pub should_defer: bool,
    /// Paths of folded tool calls, which are missing from Pi's own file lists.
    pub read_paths: Vec<String>,
    pub modified_paths: Vec<String>,
    pub mixed_results: Vec<MixedResult>,
}

/// A tool result that also contains folded-call lines or a carry-over. Pi truncates tool results for the summarizer, so
/// the adapter passes those blocks as separate messages.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MixedResult {
    pub entry: String,
    /// The range of block indices that contains the tool output.
    pub output: (usize, usize),
}

/// Collects the paths of folded calls, because Pi lists only those of unfolded calls.
pub(crate) fn build_advice(branch: &Branch, should_defer: bool) -> CompactionAdvice {
    let folded =
        branch.iter_exchanges(branch.summary.first_kept_index).filter(|exchange| branch.is_folded(exchange.index));
    let files: BTreeSet<_> = folded.flat_map(Exchange::iter_files).collect();
    let list_paths =
        |is_modified| files.iter().filter(|file| file.1 == is_modified).map(|file| file.0.to_owned()).collect();
    let projection = Projection::new(branch);
    let containers = projection.turns().flat_map(|turn| &turn.results).filter_map(|result| {
        let output = result.find_output_blocks(branch);
        (output.len() < result.blocks.len())
            .then(|| MixedResult { entry: branch.get_entry_id(result.index), output: (output.start, output.end) })
    });
    CompactionAdvice {
        should_defer,
        read_paths: list_paths(false),
        modified_paths: list_paths(true),
        mixed_results: containers.collect(),
    }
}

/// Repeats the folded-call lines that a compaction replaced. Applies only to the first request after it, which is not
/// cached yet.
pub(crate) fn repeat_replaced_lines<'a>(projection: &'a Projection<'a>, builder: &mut EditBuilder<'a>) {
    let branch = projection.branch;
    let last_request = branch.last_reply.max(branch.history.find_last_committed().map(|batch| batch.index));
    if branch.last_compaction <= last_request {
        return;
    }
    let mut replaced_calls = branch.summary.replaced_calls.clone();
    let iter_blocks = || projection.messages().filter_map(|message| message.folded);
    replaced_calls.lines.retain(|index, _| !iter_blocks().any(|folded| folded.lines.contains_key(index)));
    let mut containers = projection.steps.iter().filter_map(|step| match step {
        Step::Prompt(prompt, PromptAuthor::User | PromptAuthor::Extension) => Some(*prompt),
        Step::Prompt(..) => None,
        Step::Turn(turn) => turn.results.first().copied(),
    });
    if let Some(container) =
        containers.find(|container| !builder.is_removed(container.index)).filter(|_| !replaced_calls.lines.is_empty())
    {
        builder.get_or_insert_folded_block(container).merge(&replaced_calls);
    }
}
