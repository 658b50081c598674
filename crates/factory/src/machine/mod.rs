//! The workflow as a pure state machine: [`Workflow::apply`] maps an [`Event`] and a [`WorkflowPolicy`] to a
//! [`NextAction`]. It performs no I/O and builds no prompt.

mod phase;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub(crate) use phase::Phase;
use serde::{Deserialize, Serialize};

use crate::criteria::parse_review_statements;
use crate::verdict::{PhaseResponse, Verdict, VerdictError};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Workflow {
    #[serde(rename = "request")]
    pub request: String,
    #[serde(rename = "followUps")]
    pub follow_ups: Vec<String>,
    /// The number of `follow_ups` that have been included in a prompt.
    #[serde(rename = "followUpsSent")]
    pub sent_follow_up_count: usize,
    #[serde(rename = "plan")]
    pub plan: Option<String>,
    /// Each review's findings, which stay open until that review approves.
    #[serde(rename = "findings")]
    pub findings: BTreeMap<Phase, String>,
    #[serde(rename = "failedCheck")]
    pub failed_check: Option<String>,
    /// The phase that is running, or that would run on resuming.
    #[serde(rename = "phase")]
    pub phase: Phase,
    /// `None` while the workflow is running.
    #[serde(rename = "halt")]
    pub halt: Option<Halt>,
    /// The text of a response without a valid verdict, saved while the verdict is requested again.
    #[serde(rename = "unclearAnswer")]
    pub text_without_verdict: Option<String>,
    /// The phases that have ended, in order.
    #[serde(rename = "history")]
    pub history: Vec<Phase>,
    /// The number of returns to the building phase.
    #[serde(rename = "rounds")]
    pub rework_count: u32,
    #[serde(rename = "turns")]
    pub turn_count: u32,
    /// The value of `turn_count` when the user last resumed at the limit. The limit counts from this offset.
    #[serde(rename = "turnsForgiven")]
    pub turn_limit_offset: u32,
    /// The warnings about files that changed during read-only phases.
    #[serde(rename = "warnings", default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Whether files changed after the running review received its diff, which voids its approval.
    #[serde(rename = "isReviewStale", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_review_stale: bool,
    /// Whether the running review repeats one whose approval was void.
    #[serde(rename = "isReviewRepeated", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_review_repeated: bool,
    /// The last review's statement about each acceptance criterion, with the criterion's number.
    #[serde(rename = "reviewStatements", default, skip_serializing_if = "Vec::is_empty")]
    pub review_statements: Vec<(u32, String)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Halt {
    #[serde(rename = "outcome")]
    pub outcome: Outcome,
    #[serde(rename = "reason")]
    pub reason: String,
}

impl Halt {
    pub(crate) fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    #[serde(rename = "done")]
    Done,
    #[serde(rename = "capped")]
    Capped,
    #[serde(rename = "blocked")]
    Blocked,
    #[serde(rename = "paused")]
    Paused,
    /// Paused until the user approves the plan.
    #[serde(rename = "awaitingApproval")]
    AwaitingApproval,
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "stopped")]
    Stopped,
}

#[derive(Debug, Clone)]
pub(crate) struct WorkflowPolicy {
    pub max_turn_count: u32,
    pub approve_plan: bool,
    pub has_check: bool,
    /// Phases with `workflow_phase: false`. Never contains [`Phase::Building`].
    pub skipped: Vec<Phase>,
}

#[derive(Debug, Clone)]
pub(crate) enum Event {
    Start,
    Resume,
    FollowUp(String),
    Responded(PhaseResponse),
    /// The check finished, with its failure text if it failed.
    Checked(Option<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum NextAction {
    Send(PromptRequest),
    Check,
    /// The workflow has halted, or an earlier task is still running.
    Nothing,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PromptRequest {
    pub kind: PromptKind,
    /// Follow-ups that no earlier prompt included.
    pub new_follow_ups: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum PromptKind {
    Begin,
    Resume,
    FollowUp,
    RetryVerdict(VerdictError),
}

impl Workflow {
    pub(crate) fn new(request: &str) -> Self {
        Self { request: request.to_owned(), ..Self::default() }
    }

    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.halt.as_ref().map(|halt| halt.outcome)
    }

    pub(crate) fn is_running(&self) -> bool {
        self.halt.is_none()
    }

    /// Whether the outcome is terminal, so that the workflow cannot be resumed.
    pub(crate) fn is_terminated(&self) -> bool {
        matches!(self.outcome(), Some(Outcome::Done | Outcome::Stopped))
    }

    pub(crate) fn apply(&mut self, event: Event, policy: &WorkflowPolicy) -> NextAction {
        if self.is_terminated() {
            return NextAction::Nothing;
        }
        match (event, self.outcome()) {
            (Event::Start, None) => self.enter_phase(Phase::Planning, PromptKind::Begin, policy),
            (Event::Responded(response), None) => self.handle_response(response, policy),
            (Event::Checked(None), None) => {
                self.failed_check = None;
                self.request_prompt(PromptKind::Begin, policy)
            }
            (Event::Checked(failure), None) => {
                self.failed_check = failure;
                self.start_rework(policy)
            }
            (Event::FollowUp(text), outcome) => {
                self.follow_ups.push(text);
                outcome.map_or(NextAction::Nothing, |_| self.resume(policy))
            }
            (Event::Resume, Some(Outcome::AwaitingApproval)) => {
                self.halt = None;
                self.enter_phase(Phase::Building, PromptKind::Begin, policy)
            }
            (Event::Resume, Some(_)) => self.resume(policy),
            (Event::Resume, None) | (Event::Start | Event::Responded(_) | Event::Checked(_), Some(_)) => {
                NextAction::Nothing
            }
        }
    }

    /// Records `warning` about a read-only turn of the current phase.
    pub(crate) fn add_warning(&mut self, warning: &str, voids_approval: bool) {
        self.is_review_stale |= voids_approval && self.phase.is_review();
        if !self.warnings.iter().any(|earlier| earlier == warning) {
            self.warnings.push(warning.to_owned());
        }
    }

    /// Runs the check and the review again on the changed files. Pauses if that review changes files too.
    fn repeat_review(&mut self, policy: &WorkflowPolicy) -> NextAction {
        if self.is_review_repeated {
            let reason = "Files changed during the review twice, so its approval does not count.\n\
                          Keep or revert the changes, and add test artifacts to .gitignore.";
            return self.halt_with(Outcome::Paused, reason);
        }
        let next = self.enter_phase(self.phase, PromptKind::Begin, policy);
        self.is_review_repeated = true;
        next
    }

    fn halt_with(&mut self, outcome: Outcome, reason: impl Into<String>) -> NextAction {
        self.halt = Some(Halt::new(outcome, reason));
        NextAction::Nothing
    }

    fn resume(&mut self, policy: &WorkflowPolicy) -> NextAction {
        self.halt = None;
        self.text_without_verdict = None;
        if self.is_at_turn_limit(policy) {
            self.turn_limit_offset = self.turn_count;
        }
        self.enter_phase(self.phase, if self.turn_count == 0 { PromptKind::Begin } else { PromptKind::Resume }, policy)
    }

    fn handle_response(&mut self, response: PhaseResponse, policy: &WorkflowPolicy) -> NextAction {
        let earlier = self.text_without_verdict.take();
        let is_retry = earlier.is_some();
        let text = earlier.map_or(response.text.clone(), |earlier| format!("{earlier}\n\n{}", response.text));
        let text = text.trim().to_owned();
        if self.phase.is_review() {
            self.review_statements = parse_review_statements(&text).into_iter().collect();
        }
        match response.verdict {
            Ok(Verdict::Complete) if self.phase == Phase::Planning && !text.is_empty() => {
                self.plan = Some(text.clone());
            }
            Ok(Verdict::ChangesRequested) => drop(self.findings.insert(self.phase, text.clone())),
            _ => {}
        }
        // A verdict that predates a pending follow-up must not advance the workflow.
        if self.sent_follow_up_count < self.follow_ups.len() {
            return self.request_prompt(PromptKind::FollowUp, policy);
        }
        match response.verdict {
            Ok(Verdict::Complete) if self.is_review_stale => self.repeat_review(policy),
            Ok(Verdict::Complete) => self.complete_phase(policy),
            Ok(Verdict::ChangesRequested) => {
                self.history.push(self.phase);
                self.start_rework(policy)
            }
            Ok(Verdict::Blocked) => self.halt_with(Outcome::Blocked, text),
            Err(_) if is_retry => {
                self.halt_with(Outcome::Paused, "The phase gave no clear verdict, though asked twice.")
            }
            Err(error) => {
                self.text_without_verdict = Some(text);
                self.request_prompt(PromptKind::RetryVerdict(error), policy)
            }
        }
    }

    fn complete_phase(&mut self, policy: &WorkflowPolicy) -> NextAction {
        self.history.push(self.phase);
        self.findings.remove(&self.phase);
        if self.phase == Phase::Planning && policy.approve_plan {
            return self.halt_with(Outcome::AwaitingApproval, "The plan waits for your approval.");
        }
        match Phase::ALL.into_iter().find(|phase| *phase > self.phase) {
            Some(next) => self.enter_phase(next, PromptKind::Begin, policy),
            None => self.halt_with(Outcome::Done, ""),
        }
    }

    fn start_rework(&mut self, policy: &WorkflowPolicy) -> NextAction {
        self.rework_count += 1;
        self.enter_phase(Phase::Building, PromptKind::Begin, policy)
    }

    /// Enters the first phase at or after `from` that is not skipped.
    fn enter_phase(&mut self, from: Phase, kind: PromptKind, policy: &WorkflowPolicy) -> NextAction {
        (self.is_review_stale, self.is_review_repeated) = (false, false);
        match Phase::ALL.into_iter().find(|phase| *phase >= from && !policy.skipped.contains(phase)) {
            Some(phase) => self.phase = phase,
            None => return self.halt_with(Outcome::Done, ""),
        }
        if self.phase.is_review() && !policy.has_check {
            self.failed_check = None;
        }
        if self.phase.is_review() && policy.has_check && !self.is_at_turn_limit(policy) {
            return NextAction::Check;
        }
        self.request_prompt(kind, policy)
    }

    fn is_at_turn_limit(&self, policy: &WorkflowPolicy) -> bool {
        self.turn_count.saturating_sub(self.turn_limit_offset) >= policy.max_turn_count
    }

    /// Requests a prompt. This is the only constructor of [`NextAction::Send`], so it enforces `max_turn_count`.
    fn request_prompt(&mut self, kind: PromptKind, policy: &WorkflowPolicy) -> NextAction {
        if self.is_at_turn_limit(policy) {
            return self.halt_with(
                Outcome::Capped,
                format!("The limit of phase turns, {}, was reached.", policy.max_turn_count),
            );
        }
        self.turn_count += 1;
        let new_follow_ups = self.follow_ups.iter().skip(self.sent_follow_up_count).cloned().collect();
        self.sent_follow_up_count = self.follow_ups.len();
        NextAction::Send(PromptRequest { kind, new_follow_ups })
    }
}
