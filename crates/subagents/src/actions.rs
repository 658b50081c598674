//! The actions on existing runs, which the tool and `/subagents` share.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use thresh_host::agent_runtime::SessionRuns;
use thresh_host::{Call, ToolReply};

use crate::details::SubagentDetails;
use crate::request::{Action, Arguments, Mode, Request, Step};
use crate::settings::SubagentsSettings;
use crate::state::Subagents;
use crate::store::{RunRecord, RunStore};
use crate::worktrees::{apply_worktree, discard_worktree, list_worktrees};

const WAIT_INTERVAL: Duration = Duration::from_millis(20);

impl Subagents {
    /// Handles a call of the `subagent` tool.
    pub fn run_tool(self: &Arc<Self>, call: &Call, arguments: Arguments) -> Result<ToolReply> {
        let action = arguments.action.unwrap_or_default();
        if action == Action::Start {
            return self.launch_runs(call, arguments.into_request()?, None);
        }
        let (runs, id) = (call.host.read_session_runs(call)?, arguments.id.as_deref().unwrap_or_default().trim());
        let find_record = || self.find_record(call, &runs, id);
        match action {
            Action::Start | Action::List => Ok(ToolReply::text(self.format_list(call, &runs, false))),
            Action::Wait if id.is_empty() => {
                let pending_keys = runs.background_keys.iter().filter(|key| !runs.delivered_keys.contains(key));
                let ids = runs.ids.iter().filter(|id| pending_keys.clone().any(|key| key.starts_with(*id)));
                let records = ids.filter_map(|id| self.load_record(call, id).transpose());
                let records = records.map(|record| self.wait_for_end(call, record?)).collect::<Result<Vec<_>>>()?;
                ensure!(!records.is_empty(), "no background run has a pending result");
                Ok(build_results_reply(&records, &runs))
            }
            Action::Wait => Ok(build_results_reply(&[self.wait_for_end(call, find_record()?)?], &runs)),
            Action::Stop => Ok(build_results_reply(&[self.stop_run(call, find_record()?)?], &runs)),
            Action::Message => {
                let text = arguments.task.as_deref().unwrap_or_default();
                ensure!(!text.trim().is_empty(), "the message is empty; pass it in `task`");
                self.send_message(call, find_record()?, text, arguments.background == Some(true))
            }
            Action::Apply => {
                ensure_write_access(call, id)?;
                Ok(ToolReply::text(self.apply_changes(call, &get_worktree_id(&find_record()?)?)?))
            }
            Action::Discard => Ok(ToolReply::text(discard_worktree(call, &get_worktree_id(&find_record()?)?)?)),
        }
    }

    pub(crate) fn apply_changes(&self, call: &Call, worktree_id: &str) -> Result<String> {
        let _guard = self.apply_lock.lock();
        apply_worktree(call, worktree_id)
    }

    pub(crate) fn find_record(&self, call: &Call, runs: &SessionRuns, id: &str) -> Result<RunRecord> {
        if runs.ids.iter().any(|known_id| known_id == id) {
            let record = self.load_record(call, id)?;
            return record.with_context(|| format!("the run {id} has expired (thresh.expand.maxDays) or was purged"));
        }
        ensure!(!runs.ids.is_empty(), "this session has no subagent runs");
        let cause = if id.is_empty() { "id is required".into() } else { format!("unknown run id \"{id}\"") };
        bail!("{cause}. Known runs:\n{}", self.format_list(call, runs, false))
    }

    /// Lists the session's runs and, with `include_leftovers`, the worktrees of other sessions and of expired runs.
    pub(crate) fn format_list(&self, call: &Call, runs: &SessionRuns, include_leftovers: bool) -> String {
        let mut rows = self.list_rows(call, runs);
        rows.retain(|row| include_leftovers || row.state.is_some());
        let lines: Vec<String> = rows.into_iter().map(|row| row.label).collect();
        if lines.is_empty() { "No runs.".into() } else { lines.join("\n") }
    }

    pub(crate) fn wait_for_end(&self, call: &Call, mut record: RunRecord) -> Result<RunRecord> {
        while record.latest_turn().state.is_active() {
            call.cancellation.sleep(WAIT_INTERVAL).context("the wait was cancelled, and the run continues")?;
            record = self.load_record(call, &record.id)?.context("the run was deleted")?;
        }
        Ok(record)
    }

    pub(crate) fn stop_run(&self, call: &Call, record: RunRecord) -> Result<RunRecord> {
        match self.get_handle(&record.id) {
            Some(handle) => handle.stop_turn(true),
            None => drop(self.lock_ended_run(call, &record.id)?),
        }
        let record = self.wait_for_end(call, record);
        self.notify_change();
        record
    }

    /// Steers an active run, or continues one that has ended.
    pub(crate) fn send_message(
        self: &Arc<Self>,
        call: &Call,
        record: RunRecord,
        text: &str,
        is_background: bool,
    ) -> Result<ToolReply> {
        if let Some(handle) = self.get_handle(&record.id) {
            if handle.inbox.send_message(text) {
                return Ok(ToolReply::text(format!("Sent to {}, which reads it after its current step.", record.id)));
            }
            while handle.ended.sleep(WAIT_INTERVAL).is_ok() {
                call.cancellation.check()?;
            }
        }
        let (store, lock) = self.lock_ended_run(call, &record.id)?;
        let record = store.read_record(&record.id)?.context("the run was not stored, so it cannot be continued")?;
        ensure!(store.has_history(&record.id), "{} never received its task; start a new run", record.id);
        let step = Step {
            agent: record.agent.clone(),
            task: text.into(),
            cwd: Some(record.cwd.to_string_lossy().into_owned()),
            model: record.requested_model.clone(),
        };
        let request = Request {
            mode: Mode::Single,
            steps: vec![step],
            scope: record.scope,
            is_background,
            has_worktree: record.worktree_id.is_some(),
            inherits_conversation: false,
        };
        self.launch_runs(call, request, Some((record, lock)))
    }

    fn lock_ended_run(&self, call: &Call, id: &str) -> Result<(RunStore, crate::store::RunLock)> {
        let store = RunStore::open(call)?;
        let lock = store.try_lock(id)?.with_context(|| format!("{id} is active in another call or another Pi"))?;
        Ok((store, lock))
    }

    /// Returns the worktree of the run `id`. The user may also name one that no run of this session has.
    pub(crate) fn find_worktree_id(&self, call: &Call, runs: &SessionRuns, id: &str) -> Result<String> {
        if list_worktrees(call).iter().any(|(worktree_id, _)| worktree_id == id) {
            return Ok(id.into());
        }
        get_worktree_id(&self.find_record(call, runs, id)?)
    }
}

/// Applying a worktree modifies files, so it is subject to the same tool limits as a child.
fn ensure_write_access(call: &Call, id: &str) -> Result<()> {
    let can_write = ["edit", "write"].into_iter().any(|tool| call.session.is_tool_active(tool));
    ensure!(
        can_write || !call.read_settings::<SubagentsSettings>()?.inherit_tool_limits,
        "apply modifies files, and neither `edit` nor `write` is active. The user can run /subagents apply {id}"
    );
    Ok(())
}

fn get_worktree_id(record: &RunRecord) -> Result<String> {
    record.worktree_id.clone().with_context(|| format!("{} has no worktree: it worked in place", record.id))
}

/// Returns the latest result of each of `records`, unless the session already has it.
fn build_results_reply(records: &[RunRecord], runs: &SessionRuns) -> ToolReply {
    let mut details = SubagentDetails::default();
    let format_section = |record: &RunRecord| {
        let (key, turn) = (record.format_latest_key(), record.latest_turn());
        if !runs.delivered_keys.contains(&key) {
            details.delivered_keys.push(key);
            details.savings.push(turn.savings);
            details.runs.push(record.build_view(turn));
            return record.format_result(turn);
        }
        let footer = turn.text.lines().rfind(|line| line.contains("transcript: expand id=")).unwrap_or_default();
        format!("{} is {}, and its result was already delivered. {footer}", record.id, turn.state.as_str())
    };
    let text = records.iter().map(format_section).collect::<Vec<_>>().join("\n\n");
    ToolReply { details: json!(details), ..ToolReply::text(text) }
}
