//! Builds the updates and the result of a tool call that starts runs.

use std::sync::Arc;

use serde_json::json;
use thresh_host::{ToolReply, Usage};
use thresh_output::OutputStore;

use crate::details::{RunState, RunView, SubagentDetails};
use crate::handle::RunHandle;
use crate::report::format_result;
use crate::request::Mode;

pub(crate) fn build_progress(handles: &[Arc<RunHandle>]) -> ToolReply {
    let runs: Vec<RunView> = handles.iter().map(|handle| handle.step.lock().build_view(RunState::Waiting)).collect();
    let lines = runs.iter().flat_map(|run| {
        let statistics = if run.statistics.is_empty() { "not started" } else { &run.statistics };
        let heading = format!("{}: {statistics} [run id={}]", run.agent, run.id);
        std::iter::once(heading).chain(run.lines.iter().map(|line| format!("  {line}")))
    });
    let text = lines.collect::<Vec<_>>().join("\n");
    // If the engine exits, the adapter makes the latest update the result.
    let started_runs = handles.iter().filter_map(|handle| handle.step.lock().started.clone());
    let savings = started_runs.map(|(_, run)| run.lock().compute_savings(false)).collect();
    build_reply(text, SubagentDetails { runs, savings, ..SubagentDetails::default() }, handles)
}

pub(crate) fn build_result(store: Option<&OutputStore>, mode: Mode, handles: &[Arc<RunHandle>]) -> ToolReply {
    let (text, is_error) = {
        let steps: Vec<_> = handles.iter().map(|handle| handle.step.lock()).collect();
        format_result(store, mode, &steps.iter().map(|state| &**state).collect::<Vec<_>>())
    };
    let runs = handles.iter().map(|handle| handle.step.lock().build_view(RunState::Skipped)).collect();
    let delivered_keys = handles.iter().map(|handle| handle.record.lock().format_latest_key()).collect();
    let savings = handles.iter().map(|handle| handle.record.lock().latest_turn().savings).collect();
    ToolReply { is_error, ..build_reply(text, SubagentDetails { runs, delivered_keys, savings }, handles) }
}

fn build_reply(text: String, details: SubagentDetails, handles: &[Arc<RunHandle>]) -> ToolReply {
    let mut usage = None;
    for (_, run) in handles.iter().filter_map(|handle| handle.step.lock().started.clone()) {
        *usage.get_or_insert(Usage::default()) += run.lock().total_usage();
    }
    ToolReply { text, is_error: false, details: json!(details), usage }
}

pub(crate) fn build_background_reply(handles: &[Arc<RunHandle>], was_requested: bool) -> ToolReply {
    let mut runs: Vec<_> = handles.iter().map(|handle| handle.step.lock().build_view(RunState::Waiting)).collect();
    for run in &mut runs {
        (run.state, run.statistics, run.lines) = (RunState::Background, "in the background".into(), Vec::new());
    }
    let names: Vec<String> = runs.iter().map(|run| format!("{} ({})", run.id, run.agent)).collect();
    let event = if was_requested { "Started in the background" } else { "The user moved this to the background" };
    let text = format!("{event}: {}. The result arrives as a message, so do not poll.", names.join(", "));
    ToolReply { details: json!(SubagentDetails { runs, ..SubagentDetails::default() }), ..ToolReply::text(text) }
}
