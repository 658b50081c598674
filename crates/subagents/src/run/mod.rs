//! The state machine of one run, which maps the child's events to actions.

mod answer;
mod ids;
mod publication;
mod savings;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::PathBuf;
use std::time::Duration;

use answer::AssistantTexts;
use publication::Publication;
use savings::RequestBounds;
use thresh_host::agent_runtime::{AssistantMessage, ChildCommand, ChildEvent, Dialog, StopReason};
use thresh_host::{Usage, context};
use transcript::Transcript;
pub(crate) use transcript::summarize_call;

use crate::job::Job;

/// The maximum time between an answer and `ChildEvent::Settled`.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(60);
/// The maximum time that a paused child may take to resume, after a pivot or an intercepted prompt.
const RESUME_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Run {
    pub job: Job,
    task: String,
    stage: Stage,
    /// The stored session that the child loads before its task.
    pub history_path: Option<PathBuf>,
    /// The messages that were sent to the child and are not yet in its conversation.
    pub unread_messages: Vec<String>,
    /// A message that is sent before the child has started its task could overtake the task.
    pub accepts_messages: bool,
    pub transcript: Transcript,
    /// Empty until [`Run::publish_outcome`].
    pub publication: Publication,
    /// The directory of the parent's saved outputs, if the parent can expand them.
    output_directory: Option<PathBuf>,
    /// Warnings that are reported to the parent with any outcome.
    pub notes: Vec<String>,
    pub turn_count: u64,
    completed_usage: Usage,
    request_bounds: RequestBounds,
    streaming_text: String,
    streaming_usage: Usage,
    texts: AssistantTexts,
    /// The text of the latest assistant message, if its request failed.
    failed_text: String,
    /// The outcome if the child produces no further turn.
    pending_outcome: Option<Outcome>,
    /// True after a pivot request. The child then settles and resumes.
    is_pivoting: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    Configuring,
    Working,
    /// Idle, but may resume without a command.
    Paused,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Outcome {
    Answered(String),
    Failed(String),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Send(ChildCommand),
    OpenDialog(Dialog),
    SaveEntries(Vec<serde_json::Value>),
    Finish(Outcome),
}

impl Run {
    pub(crate) fn new(job: Job, task: String, output_directory: Option<PathBuf>) -> Self {
        // An agent without a `tools` key has all default tools, so a misspelled key must be reported.
        let warnings = job.agent.warnings.iter().filter(|_| job.agent.tools.is_none());
        Self {
            notes: warnings.map(|warning| format!("in its definition, {warning}")).collect(),
            transcript: Transcript::new(job.cwd.clone()),
            publication: Publication::default(),
            output_directory,
            job,
            task,
            stage: Stage::Starting,
            history_path: None,
            unread_messages: Vec::new(),
            accepts_messages: false,
            turn_count: 0,
            completed_usage: Usage::default(),
            request_bounds: RequestBounds::default(),
            streaming_text: String::new(),
            streaming_usage: Usage::default(),
            texts: AssistantTexts::default(),
            failed_text: String::new(),
            pending_outcome: None,
            is_pivoting: false,
        }
    }

    pub(crate) fn handle_event(&mut self, event: ChildEvent) -> Option<Action> {
        self.accepts_messages |= self.stage == Stage::Working && event == ChildEvent::TurnStarted;
        match (self.stage, event) {
            (Stage::Starting, ChildEvent::Ready(_)) if self.history_path.is_some() => {
                return self.history_path.take().map(|path| Action::Send(ChildCommand::Restore(path)));
            }
            (_, ChildEvent::Entries(entries)) => return Some(Action::SaveEntries(entries)),
            (_, ChildEvent::ToolOutput { call_id, text }) => self.transcript.set_partial_output(call_id, text),
            (Stage::Starting, ChildEvent::Ready(tools)) => {
                let (mut config, notes) = self.job.build_config(&tools);
                config.output_directory = self.output_directory.clone();
                self.notes.extend(notes);
                self.stage = Stage::Configuring;
                return Some(Action::Send(ChildCommand::Configure(Box::new(config))));
            }
            (Stage::Configuring, ChildEvent::Configured) => {
                (self.stage, self.pending_outcome) = (Stage::Working, None);
                return Some(Action::Send(ChildCommand::Prompt(self.task.clone())));
            }
            (Stage::Working, ChildEvent::PromptIntercepted) if self.turn_count == 0 => {
                self.stage = Stage::Paused;
                self.pending_outcome =
                    Some(Outcome::Failed("an extension intercepted the task before the model received it".into()));
            }
            (_, ChildEvent::CommandFailed(cause)) => return Some(Action::Finish(Outcome::Failed(cause))),
            (_, ChildEvent::ResultEntries(entries)) => self.transcript.call_ids = entries,
            (_, ChildEvent::Notice(notice)) => self.transcript.append_text("notice", &notice),
            (_, ChildEvent::Retrying(cause)) => self.transcript.record_activity(&format!("retrying after: {cause}")),
            (_, ChildEvent::Dialog(dialog)) => return Some(Action::OpenDialog(dialog)),
            (Stage::Paused, ChildEvent::RunStarted | ChildEvent::TurnStarted) => {
                (self.stage, self.pending_outcome, self.is_pivoting) = (Stage::Working, None, false);
            }
            (_, ChildEvent::TurnStarted) => self.pending_outcome = None,
            (_, ChildEvent::MessageDelta { text, usage }) => {
                self.streaming_text += &text;
                self.streaming_usage = usage;
            }
            (_, ChildEvent::AssistantMessage(message)) => self.record_assistant_message(message),
            (_, ChildEvent::ToolResult(result)) => {
                self.completed_usage += result.usage;
                self.transcript.append_result(&result);
                self.is_pivoting |= result.tool_name == context::TOOL && result.details.get("pivot").is_some();
            }
            (_, ChildEvent::InputMessage { role, text }) => {
                if let Some(index) = self.unread_messages.iter().position(|message| text.ends_with(message)) {
                    self.unread_messages.remove(index);
                }
                self.transcript.append_text(&role, &text);
            }
            (_, ChildEvent::Usage(usage)) => self.completed_usage += usage,
            (Stage::Working, ChildEvent::Settled) if !self.would_finish_on_settle() => self.stage = Stage::Paused,
            (Stage::Working, ChildEvent::Settled) => return Some(Action::Finish(self.get_final_outcome())),
            (
                _,
                ChildEvent::Ready(_)
                | ChildEvent::Configured
                | ChildEvent::PromptIntercepted
                | ChildEvent::RunStarted
                | ChildEvent::Settled,
            ) => {}
        }
        None
    }

    fn record_assistant_message(&mut self, message: AssistantMessage) {
        self.transcript.append_assistant_message(&message);
        let AssistantMessage { text, tool_calls, stop_reason, error_message, usage } = message;
        self.completed_usage += usage;
        self.turn_count += 1;
        (self.streaming_text, self.streaming_usage) = Default::default();
        let create_failure = |cause: &str| Some(Outcome::Failed(error_message.as_deref().unwrap_or(cause).into()));
        self.pending_outcome = match stop_reason {
            StopReason::Error => create_failure("the model's request was aborted"),
            _ if !tool_calls.is_empty() => None,
            StopReason::OutputLimit => create_failure("the answer was truncated at the model's output limit"),
            _ if text.trim().is_empty() && !self.texts.ends_with_report() => {
                create_failure("the model ended without an answer")
            }
            _ => Some(Outcome::Answered(text.clone())),
        };
        // A retry repeats the text of a failed request, so only the latest failed text is kept.
        if stop_reason == StopReason::Error {
            self.failed_text = text;
        } else {
            self.failed_text.clear();
            self.request_bounds.record_request(usage);
            self.texts.push(&text, tool_calls.is_empty());
        }
    }

    /// Returns the command that sends `text`. The run does not finish until the child has read it or stays idle.
    pub(crate) fn send_message(&mut self, text: &str) -> ChildCommand {
        self.unread_messages.push(text.trim().into());
        ChildCommand::Steer(text.trim().into())
    }

    pub(crate) fn would_finish_on_settle(&self) -> bool {
        self.stage == Stage::Working && !self.is_pivoting && self.unread_messages.is_empty()
    }

    pub(crate) fn latest_text(&self) -> &str {
        self.texts.latest_text()
    }

    pub(crate) fn is_starting(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Configuring)
    }

    /// Returns the maximum time to wait for the next event, or `None` if only the run timeout applies.
    pub(crate) fn idle_timeout(&self) -> Option<Duration> {
        match (self.stage, &self.pending_outcome) {
            (Stage::Paused, _) => Some(RESUME_TIMEOUT),
            (Stage::Working, Some(Outcome::Answered(_))) => Some(SETTLE_TIMEOUT),
            _ => None,
        }
    }

    /// Returns the outcome of a child that has settled or exceeded [`Run::idle_timeout`].
    pub(crate) fn get_final_outcome(&self) -> Outcome {
        self.pending_outcome
            .clone()
            .unwrap_or_else(|| Outcome::Failed("the agent stopped after a tool call, without an answer".into()))
    }

    /// Returns the outcome of an interrupted run: its complete answer if it has one, or else a failure with `cause`.
    pub(crate) fn get_interrupted_outcome(&self, cause: String) -> Outcome {
        match (self.stage, &self.pending_outcome) {
            (Stage::Working, Some(answer @ Outcome::Answered(_))) if !self.is_pivoting => answer.clone(),
            _ => Outcome::Failed(cause),
        }
    }

    pub(crate) fn total_usage(&self) -> Usage {
        let mut usage = self.completed_usage;
        usage += self.streaming_usage;
        usage
    }

    pub(crate) fn streaming_text(&self) -> &str {
        self.streaming_text.trim()
    }
}
