//! `/subagents`: the user's actions on runs, and the data of its terminal view.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use thresh_host::Call;
use thresh_host::agent_runtime::SessionRuns;
use thresh_output::Origin;

use crate::details::{BlockKind, RunRow, RunState, RunsView, TranscriptBlock};
use crate::history::read_transcript_blocks;
use crate::state::Subagents;
use crate::store::{RunStore, is_run_id};
use crate::workspace::format_diff;
use crate::worktrees::{discard_worktree, list_worktrees, open_worktree};

pub const COMMAND_ACTIONS: [&str; 9] =
    ["list", "show", "message", "wait", "stop", "background", "diff", "apply", "discard"];

fn split_first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

impl Subagents {
    /// Runs `/subagents <action> <id> <text>`, and returns the text for the user.
    pub fn run_command(self: &Arc<Self>, call: &Call, arguments: &str) -> Result<String> {
        let (action, rest) = split_first_word(arguments);
        let ((id, text), runs) = (split_first_word(rest), call.host.read_session_runs(call)?);
        let find_record = || self.find_record(call, &runs, id);
        match action {
            "" | "list" => Ok(self.format_list(call, &runs, true)),
            "show" => Ok(self.format_transcript(call, &find_record()?.id)),
            "message" => {
                ensure!(!text.trim().is_empty(), "the message is empty; expected /subagents message <id> <text>");
                let reply = self.send_message(call, find_record()?, text, true)?;
                ensure!(!reply.is_error, reply.text);
                Ok(format!("Sent to {id}."))
            }
            "wait" => self.wait_for_end(call, find_record()?).map(|record| record.format_result(record.latest_turn())),
            "stop" => Ok(format!("{id} is {}.", self.stop_run(call, find_record()?)?.latest_turn().state.as_str())),
            "background" => {
                let ids = if id.is_empty() { runs.ids.clone() } else { vec![find_record()?.id] };
                let mut handles: Vec<_> = ids.iter().filter_map(|id| self.get_handle(id)).collect();
                handles.retain(|handle| !handle.detached.is_cancelled() && handle.store.is_some());
                ensure!(
                    !handles.is_empty(),
                    "{} is in the foreground",
                    if id.is_empty() { "no run" } else { "no such run" }
                );
                handles.iter().for_each(|handle| handle.detached.cancel());
                Ok("Moved to the background.".into())
            }
            "diff" => {
                if let Ok(worktree) = self.find_worktree_id(call, &runs, id).and_then(|id| open_worktree(call, &id)) {
                    let diff = format_diff(&worktree.compute_diff()?);
                    return Ok(if diff.is_empty() { "No changes.".into() } else { diff });
                }
                let diff_id = find_record()?.turns.into_iter().rev().find_map(|turn| turn.diff_id);
                let path = call.open_output_store()?.path(&diff_id.with_context(|| format!("{id} has no saved diff"))?);
                std::fs::read_to_string(path).context("the diff has expired")
            }
            "apply" => self.apply_changes(call, &self.find_worktree_id(call, &runs, id)?),
            "discard" => discard_worktree(call, &self.find_worktree_id(call, &runs, id)?),
            _ => bail!("unknown action \"{action}\"; expected one of {}", COMMAND_ACTIONS.join(", ")),
        }
    }

    /// Saves the current transcript of the run `id`, and returns the output's id. Returns `None` if `id` is not a run id.
    pub fn save_transcript(&self, call: &Call, id: &str) -> Result<Option<String>> {
        if !is_run_id(id) {
            return Ok(None);
        }
        let record = self.find_record(call, &call.host.read_session_runs(call)?, id)?;
        call.open_output_store()?.save(self.format_transcript(call, &record.id).as_bytes(), Origin::File).map(Some)
    }

    fn format_transcript(&self, call: &Call, id: &str) -> String {
        let blocks = self.list_transcript_blocks(call, id);
        blocks.iter().map(TranscriptBlock::format_plain).collect::<Vec<_>>().join("\n\n")
    }

    /// Returns the list of runs, and the transcript of `opened_id`.
    pub fn build_runs_view(&self, call: &Call, opened_id: Option<&str>) -> Result<RunsView> {
        let runs = call.host.read_session_runs(call)?;
        let opened_id = opened_id.filter(|id| runs.ids.iter().any(|known_id| known_id == id));
        let blocks = opened_id.map(|id| self.list_transcript_blocks(call, id)).unwrap_or_default();
        Ok(RunsView { rows: self.list_rows(call, &runs), blocks })
    }

    pub(crate) fn list_rows(&self, call: &Call, runs: &SessionRuns) -> Vec<RunRow> {
        let worktrees = list_worktrees(call);
        let records: Vec<_> = runs.ids.iter().filter_map(|id| self.load_record(call, id).ok()?).collect();
        let run_rows = records.iter().map(|record| {
            let (turn, id) = (record.latest_turn(), record.id.clone());
            let has_worktree = worktrees.iter().any(|(id, _)| Some(id) == record.worktree_id.as_ref());
            let marker = if has_worktree { ", has a worktree" } else { "" };
            let task = thresh_text::truncate_to_line(&record.task_summary, 80);
            let label = format!("{id} {} ({}{marker}): {task}", record.agent, turn.state.as_str());
            let is_active = turn.state.is_active();
            let is_foreground = self.get_handle(&id).is_some_and(|handle| !handle.detached.is_cancelled());
            let actions = [
                ("message", turn.state != RunState::Skipped),
                ("stop", is_active),
                ("background", is_active && is_foreground),
                ("diff", has_worktree || record.turns.iter().any(|turn| turn.diff_id.is_some())),
                ("apply", has_worktree && !is_active),
                ("discard", has_worktree && !is_active),
            ];
            let actions =
                actions.into_iter().filter_map(|(action, is_available)| is_available.then_some(action)).collect();
            RunRow { id, state: Some(turn.state), label, statistics: turn.statistics.clone(), actions }
        });
        let leftovers =
            worktrees.iter().filter(|(id, _)| records.iter().all(|record| record.worktree_id.as_ref() != Some(id)));
        let leftover_rows = leftovers.map(|(id, worktree)| RunRow {
            id: id.clone(),
            state: None,
            label: format!("{id} worktree of {} from another session or an expired run", worktree.origin().display()),
            statistics: worktree.root().display().to_string(),
            actions: vec!["diff", "apply", "discard"],
        });
        run_rows.chain(leftover_rows).collect()
    }

    fn list_transcript_blocks(&self, call: &Call, id: &str) -> Vec<TranscriptBlock> {
        let read_blocks = |store: RunStore| read_transcript_blocks(&store.get_history_path(id));
        let mut blocks = RunStore::open(call).map(read_blocks).unwrap_or_default();
        let handle = self.get_handle(id).filter(|handle| !handle.ended.is_cancelled());
        if let Some((_, run)) = handle.and_then(|handle| handle.step.lock().started.clone()) {
            let run = run.lock();
            let outputs = run.transcript.partial_outputs.values().map(|text| (BlockKind::Output, text.as_str()));
            let live_texts = outputs.chain([(BlockKind::Assistant, run.streaming_text())]);
            blocks.extend(
                live_texts.map(|(kind, text)| TranscriptBlock { kind, text: run.transcript.redact(text).into() }),
            );
        }
        let turn = self.load_record(call, id).ok().flatten().and_then(|mut record| record.turns.pop());
        let failure = turn.filter(|turn| turn.state == RunState::Failed);
        blocks.extend(failure.map(|turn| TranscriptBlock {
            kind: BlockKind::Output,
            text: format!("Failed: {}", turn.preview_lines.join("\n")),
        }));
        blocks.retain(|block| !block.text.trim().is_empty());
        blocks
    }
}
