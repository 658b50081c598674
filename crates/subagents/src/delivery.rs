//! Finds the background results and costs that the session does not have yet.
//!
//! The engine keeps no delivery state. The session entry that contains a result also contains its key, so a result is
//! pending exactly until it is in the session, whichever process dies in between.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use thresh_host::agent_runtime::RunSavings;
use thresh_host::{Call, Usage};
use ts_rs::TS;

use crate::details::{RunState, RunView};
use crate::state::Subagents;
use crate::store::{RunRecord, TurnRecord};

/// The refresh interval of the widget.
const POLL_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_WIDGET_RUNS: usize = 5;

#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BackgroundStatus {
    pub revision: u32,
    pub active_count: u32,
    pub widget_lines: Vec<String>,
    pub results: Vec<PendingResult>,
    pub costs: Vec<PendingCost>,
}

#[derive(Debug, Serialize, TS)]
pub struct PendingResult {
    pub key: String,
    pub text: String,
    pub view: RunView,
    pub savings: RunSavings,
}

#[derive(Debug, Serialize, TS)]
pub struct PendingCost {
    pub key: String,
    pub provider: String,
    pub model: String,
    pub usage: Usage,
}

impl RunRecord {
    pub(crate) fn format_result(&self, turn: &TurnRecord) -> String {
        let task = thresh_text::truncate_to_line(&self.task_summary, 60);
        format!("Subagent {} ({}: {task}) is {}.\n{}", self.id, self.agent, turn.state.as_str(), turn.text.trim_end())
    }
}

impl Subagents {
    /// Waits up to `POLL_TIMEOUT` for a change after `known_revision`, and returns the status.
    pub fn poll_background(&self, call: &Call, known_revision: Option<u32>) -> Result<BackgroundStatus> {
        let revision = self.wait_for_change(known_revision, POLL_TIMEOUT);
        let runs = call.host.read_session_runs(call)?;
        let mut status = BackgroundStatus { revision, ..BackgroundStatus::default() };
        for key in &runs.background_keys {
            let (is_delivered, is_counted) = (runs.delivered_keys.contains(key), runs.counted_keys.contains(key));
            let Some((id, number)) = key.split_once(':').filter(|_| !(is_delivered && is_counted)) else { continue };
            let Ok(Some(record)) = self.load_record(call, id) else { continue };
            let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            let Some(turn) = index.and_then(|index| record.turns.get(index)) else { continue };
            if turn.state.is_active() {
                status.active_count += 1;
                status.widget_lines.push(self.format_widget_line(&record));
                continue;
            }
            if !is_delivered && !turn.is_silent {
                status.results.push(PendingResult {
                    key: key.clone(),
                    text: record.format_result(turn),
                    view: record.build_view(turn),
                    savings: turn.savings,
                });
            }
            if !is_counted && turn.usage != Usage::default() {
                let (provider, model) = (turn.provider.clone(), turn.model.clone());
                status.costs.push(PendingCost { key: key.clone(), provider, model, usage: turn.usage });
            }
        }
        if status.active_count > 0 {
            status.widget_lines.truncate(MAX_WIDGET_RUNS);
            status.widget_lines.push(format!("{} in the background · /subagents", status.active_count));
        }
        Ok(status)
    }

    fn format_widget_line(&self, record: &RunRecord) -> String {
        let view = self.get_handle(&record.id).map(|handle| handle.step.lock().build_view(RunState::Waiting));
        let icon = if view.as_ref().is_some_and(|view| view.state == RunState::Running) { '●' } else { '○' };
        let task = thresh_text::truncate_to_line(&record.task_summary, 28);
        let activity = view.and_then(|mut view| view.lines.pop()).unwrap_or_default();
        thresh_text::truncate_to_line(&format!("{icon} {} {} {task} {activity}", record.id, record.agent), 78)
    }
}
