//! Formats the runs of a tool call as text for the model and as details for the user.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use thresh_host::Usage;
use thresh_output::OutputStore;
use thresh_text::format::{format_count, format_usd, pluralize};
use thresh_text::truncate_to_line;

use crate::details::{RunState, RunView};
use crate::request::{Mode, Step};
use crate::run::{Outcome, Run};
use crate::truncation::truncate_middle;
use crate::workspace::ChangeReport;

/// The token budget for all answers of one call. The truncated part of an answer is available through `expand`.
const MAX_TOTAL_ANSWER_TOKENS: usize = 12_000;
const ANSWER_TOKEN_RANGE: std::ops::RangeInclusive<usize> = 1_000..=4_000;
const MAX_PREVIEW_LINES: usize = 3;
const MAX_LINE_CHARS: usize = 200;

/// The state of one step of a tool call.
pub(crate) struct StepState {
    id: String,
    pub step: Step,
    pub has_begun: bool,
    /// True if the model or the user stopped this run, as opposed to the whole call.
    pub is_stopped: bool,
    pub changes: ChangeReport,
    pub unread_message_count: usize,
    /// The redacted start of the task, on one line.
    pub task_summary: String,
    pub started: Option<(Instant, Arc<Mutex<Run>>)>,
    ended: Option<(Instant, Outcome)>,
}

impl StepState {
    pub(crate) fn new(id: String, step: Step) -> Self {
        let task_summary = truncate_to_line(&thresh_secrets::redact(&step.task), MAX_LINE_CHARS);
        Self {
            id,
            step,
            has_begun: false,
            is_stopped: false,
            changes: ChangeReport::default(),
            unread_message_count: 0,
            task_summary,
            started: None,
            ended: None,
        }
    }

    pub(crate) fn set_outcome(&mut self, outcome: Outcome) {
        self.ended.get_or_insert((Instant::now(), outcome));
    }

    /// Returns the transcript's footer if the answer omits any of the child's messages.
    pub(crate) fn format_omission_footer(&self) -> Option<String> {
        let run = self.started.as_ref()?.1.lock();
        run.publication.format_footer().filter(|_| run.publication.omitted_count > 0)
    }

    fn outcome(&self) -> Option<&Outcome> {
        self.ended.as_ref().map(|(_, outcome)| outcome)
    }

    pub(crate) fn format_checkpoint(&self) -> String {
        let Some((_, run)) = &self.started else { return String::new() };
        let run = run.lock();
        let text =
            run.transcript.redact(thresh_output::truncate_to_tokens(run.latest_text(), *ANSWER_TOKEN_RANGE.end()));
        let text = (!text.is_empty()).then(|| format!("Last message:\n{text}"));
        format_activity(&run).into_iter().chain(text).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn has_answer(&self) -> bool {
        matches!(self.outcome(), Some(Outcome::Answered(_)))
    }

    pub(crate) fn build_view(&self, unstarted_state: RunState) -> RunView {
        let run = self.started.as_ref().map(|(_, run)| run.lock());
        let take_first_lines = |text: &str| list_preview_lines(text).take(MAX_PREVIEW_LINES).collect();
        let (state, mut lines): (_, Vec<String>) = match (self.outcome(), &run) {
            (Some(Outcome::Answered(answer)), _) => (RunState::Done, take_first_lines(answer)),
            (Some(Outcome::Failed(_)), _) if self.is_stopped => (RunState::Stopped, Vec::new()),
            (Some(Outcome::Failed(cause)), _) => (RunState::Failed, take_first_lines(cause)),
            (None, Some(run)) => {
                let steps = run.transcript.recent_activity.iter().map(|step| format!("→ {step}"));
                let latest_line = list_preview_lines(&run.transcript.redact(run.streaming_text())).next_back();
                let lines: Vec<String> = steps.chain(latest_line).collect();
                (RunState::Running, lines[lines.len().saturating_sub(MAX_PREVIEW_LINES)..].into())
            }
            (None, None) => (unstarted_state, Vec::new()),
        };
        lines.extend(run.iter().flat_map(|run| &run.notes).map(|note| format!("Note: {note}")));
        lines.extend(
            self.changes.awaits_apply.then(|| format!("Its changes are in a worktree: /subagents apply {}", self.id)),
        );
        let statistics = run.as_deref().map(|run| self.format_statistics(run)).unwrap_or_default();
        RunView {
            id: self.id.clone(),
            state,
            agent: truncate_to_line(&self.step.agent, 60),
            task: self.task_summary.clone(),
            statistics,
            lines,
        }
    }

    fn format_statistics(&self, run: &Run) -> String {
        let end_time = self.ended.as_ref().map_or_else(Instant::now, |(time, _)| *time);
        let seconds = self.started.as_ref().map_or(0, |(time, _)| end_time.duration_since(*time).as_secs());
        let time = if seconds < 60 { format!("{seconds}s") } else { format!("{}m {}s", seconds / 60, seconds % 60) };
        let Usage { input, output, cache_read, cache_write, cost, .. } = run.total_usage();
        let tokens =
            format!("↑{} ↓{}", format_count((input + cache_read + cache_write) as i64), format_count(output as i64));
        let usage = [
            (input + cache_read + cache_write + output > 0).then_some(tokens),
            (cost.total > 0.0).then(|| format_usd(cost.total)),
        ];
        let start = [run.job.model.format_full_name(), pluralize(run.turn_count, "turn")];
        start.into_iter().chain(usage.into_iter().flatten()).chain([time]).collect::<Vec<_>>().join(" · ")
    }
}

fn list_preview_lines(text: &str) -> impl DoubleEndedIterator<Item = String> {
    text.lines().filter(|line| !line.trim().is_empty()).map(|line| truncate_to_line(line, MAX_LINE_CHARS))
}

fn format_activity(run: &Run) -> Option<String> {
    let steps: String = run.transcript.recent_activity.iter().map(|step| format!("\n- {step}")).collect();
    (!steps.is_empty()).then(|| format!("Last activity:{steps}"))
}

/// Returns the result of one step on its own.
pub(crate) fn format_step(store: Option<&OutputStore>, state: &StepState) -> String {
    StepFormatter { store, max_tokens: *ANSWER_TOKEN_RANGE.end() }.format_body(state, true)
}

/// Returns the text for the model, and whether the call failed.
pub(crate) fn format_result(store: Option<&OutputStore>, mode: Mode, steps: &[&StepState]) -> (String, bool) {
    let (step_count, answer_count) = (steps.len(), steps.iter().filter(|state| state.has_answer()).count());
    // In a complete chain, each earlier answer was consumed by the next step.
    let is_complete_chain = mode == Mode::Chain && answer_count == step_count;
    let max_tokens = (MAX_TOTAL_ANSWER_TOKENS / if is_complete_chain { 1 } else { step_count })
        .clamp(*ANSWER_TOKEN_RANGE.start(), *ANSWER_TOKEN_RANGE.end());
    let formatter = StepFormatter { store, max_tokens };
    let format_id =
        |state: &StepState| state.started.as_ref().map(|_| format!("\n[run id={}]", state.id)).unwrap_or_default();
    let format_section = |(index, state): (usize, &&StepState)| {
        let body = formatter.format_body(state, !is_complete_chain || index + 1 == step_count);
        format!("\n\n## {}. {}\n{body}{}", index + 1, state.step.agent, format_id(state))
    };
    let format_sections = || steps.iter().enumerate().map(format_section).collect::<String>();
    let failed_index = steps.iter().position(|state| matches!(state.outcome(), Some(Outcome::Failed(_))));
    match mode {
        Mode::Single => (formatter.format_body(steps[0], true) + &format_id(steps[0]), answer_count == 0),
        Mode::Parallel => {
            (format!("{answer_count} of {step_count} tasks finished.{}", format_sections()), answer_count == 0)
        }
        Mode::Chain if is_complete_chain => (format!("The chain finished.{}", format_sections()), false),
        Mode::Chain => {
            let index = failed_index.unwrap_or(answer_count);
            (
                format!(
                    "The chain stopped at step {} of {step_count} ({}).{}",
                    index + 1,
                    steps[index].step.agent,
                    format_sections()
                ),
                true,
            )
        }
    }
}

struct StepFormatter<'a> {
    store: Option<&'a OutputStore>,
    max_tokens: usize,
}

impl StepFormatter<'_> {
    fn format_body(&self, state: &StepState, include_answer: bool) -> String {
        let run = state.started.as_ref().map(|(_, run)| run.lock());
        let footer = run.as_ref().and_then(|run| run.publication.format_footer());
        let mut parts = Vec::new();
        match state.outcome() {
            Some(Outcome::Answered(answer)) if include_answer || footer.is_none() => {
                parts.push(self.truncate_text(answer));
            }
            Some(Outcome::Answered(_)) => parts.push("Finished.".into()),
            Some(Outcome::Failed(cause)) => {
                parts.push(if state.is_stopped {
                    "Stopped on request.".into()
                } else {
                    format!("Failed: {}", self.truncate_text(cause))
                });
                parts.extend(run.iter().flat_map(|run| self.format_partial_work(run)));
            }
            None => parts.push("Not started.".into()),
        }
        parts.extend(run.iter().flat_map(|run| &run.notes).map(|note| format!("Note: {note}")));
        if state.unread_message_count > 0 {
            parts.push(format!(
                "Note: it ended before it read {}",
                pluralize(state.unread_message_count as u64, "message")
            ));
        }
        parts.extend(state.changes.text.clone());
        parts.extend(footer);
        parts.join("\n")
    }

    fn format_partial_work(&self, run: &Run) -> Vec<String> {
        let steps = format_activity(run);
        let text = Some(&run.publication.partial_answer).filter(|text| !text.is_empty());
        steps.into_iter().chain(text.map(|text| format!("Partial answer:\n{}", self.truncate_text(text)))).collect()
    }

    fn truncate_text(&self, text: &str) -> String {
        self.store.map_or_else(|| text.to_owned(), |store| truncate_middle(text.trim_end(), self.max_tokens, store))
    }
}
