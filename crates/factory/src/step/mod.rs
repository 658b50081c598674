//! Computes the host's actions from the session's record and one event.

#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail};
use thresh_host::context;
use thresh_host::{Call, Level};
use thresh_secrets::redact;
use thresh_text::terminal::strip_control_sequences;

use crate::agent_config::PhaseConfigResolver;
use crate::check::triage::triage_failure;
use crate::command::{self, Command};
use crate::machine::{Event, Halt, NextAction, Outcome, Phase, PromptRequest, Workflow};
use crate::messages::{
    AcpPhase, AgentConfig, BlockedToolCall, CheckFailure, PhaseMessage, StepRequest, UserOverrides, VisibleContext,
    WorkflowActions, WorkflowEvent, WorkflowTask,
};
use crate::phases::{Phases, describe_source, expand_instructions};
use crate::policy::{build_policy, get_check_command};
use crate::prompt::{self, PromptInputs};
use crate::read_only::ReadOnlyTurn;
use crate::record::{PersistedState, WorkflowRun};
use crate::settings::FactorySettings;
use crate::{change, reply, report};

/// The workflow's state is stored on the branch, so a pivot would detach the running phase from it.
const BLOCKED_PIVOT: BlockedToolCall = BlockedToolCall {
    tool: context::TOOL,
    action: "pivot",
    reason: "A Feature Factory phase cannot pivot. Continue from here.",
};

struct Step<'a> {
    call: &'a Call,
    input: &'a StepRequest,
    phases: Phases,
    state: PersistedState,
    actions: WorkflowActions,
}

/// Handles `input.event`. Fails if `input.record` is invalid or a command is rejected.
pub fn run_step(call: &Call, input: StepRequest) -> Result<WorkflowActions> {
    let before = PersistedState::from_record(&input.record)?;
    let phases = Phases::load(&call.session.agent_dir);
    let mut step = Step { call, input: &input, phases, state: before.clone(), actions: WorkflowActions::default() };
    step.handle_event()?;

    let Step { mut state, mut actions, .. } = step;
    let is_task_running = input.is_busy && matches!(input.event, WorkflowEvent::Command { .. });
    let is_checking = matches!(actions.task, Some(WorkflowTask::Check));
    // Pi accepts the user's prompts during the check, so their configuration must be active.
    if is_checking || actions.task.is_none() && !is_task_running {
        actions.restore = state.user_config.take();
    }
    actions.widget = state.workflow().map_or(Vec::new(), |workflow| report::render_widget(workflow, is_checking));
    actions.record = (state != before).then(|| state.into_record()).transpose()?;
    Ok(actions)
}

impl Step<'_> {
    fn handle_event(&mut self) -> Result<()> {
        if !self.input.is_busy || !matches!(self.input.event, WorkflowEvent::Command { .. } | WorkflowEvent::Opened) {
            self.finish_read_only_turn();
        }
        if !self.input.is_busy {
            self.halt_workflow(Halt::new(Outcome::Paused, "It was terminated while running."));
        }
        match &self.input.event {
            WorkflowEvent::Command { name, args } => match self.execute_command(command::parse_command(name, args)?) {
                Err(_) if self.call.cancellation.is_cancelled() => self.write_report(),
                result => result?,
            },
            // Under -p, the output and the exit status belong to the prompt that follows.
            WorkflowEvent::Opened if !self.call.session.has_ui => self.actions = WorkflowActions::default(),
            WorkflowEvent::Opened => {}
            WorkflowEvent::Failed { cause } | WorkflowEvent::Settled { acp_error: Some(cause), .. } => {
                self.handle_task_failure(cause);
            }
            WorkflowEvent::Settled { replies, aborted, overrides, acp_error: None } => {
                self.apply_user_overrides(*overrides);
                let phase = self.state.workflow().map(|workflow| workflow.phase).unwrap_or_default();
                match reply::parse_replies(replies, *aborted, phase) {
                    Ok(response) => self.apply_if_running(Event::Responded(response)),
                    Err(halt) => self.halt_workflow(halt),
                }
            }
            WorkflowEvent::Checked { failure } => {
                self.handle_check(failure.as_ref()).unwrap_or_else(|error| self.halt_on_error(&error));
            }
            WorkflowEvent::Aborted => self.halt_workflow(reply::create_interrupt_halt()),
        }
        Ok(())
    }

    /// Reports the files that changed during the finished read-only turn to the user and the workflow.
    fn finish_read_only_turn(&mut self) {
        let Some(turn) = self.state.read_only_turn.take() else { return };
        let Some(changes) = turn.find_changes(self.call) else { return };
        let message = strip_control_sequences(&changes.message);
        match self.state.run.as_mut().filter(|_| turn.is_in_workflow) {
            Some(run) => {
                run.workflow.add_warning(&message, changes.voids_approval);
                self.call.host.notify(Level::Warning, &message);
            }
            None => self.actions.report = Some(message),
        }
    }

    fn handle_task_failure(&mut self, cause: &str) {
        if self.state.is_running() {
            self.halt_workflow(Halt::new(Outcome::Failed, cause));
        } else {
            (self.actions.report, self.actions.exit_code) = (Some(format!("The phase failed: {cause}")), Some(1));
        }
    }

    fn handle_check(&mut self, failure: Option<&CheckFailure>) -> Result<()> {
        let Some(run) = self.state.run.as_mut().filter(|run| run.workflow.is_running()) else { return Ok(()) };
        let settings = self.call.read_settings()?;
        run.passed_check =
            get_check_command(&settings).filter(|_| failure.is_none()).map(|command| redact(command).into());
        let Some(failure) = failure else {
            run.previous_failure = None;
            return self.apply_event(Event::Checked(None));
        };
        match triage_failure(self.call, &run.workflow, run.baseline.as_ref(), &mut run.previous_failure, failure)? {
            Some(halt) => {
                run.workflow.failed_check = Some(failure.text.clone());
                self.halt_workflow(halt);
                Ok(())
            }
            None => self.apply_event(Event::Checked(Some(failure.text.clone()))),
        }
    }

    fn execute_command(&mut self, command: Command) -> Result<()> {
        let active_workflow = self.state.workflow().filter(|workflow| !workflow.is_terminated());
        match command {
            Command::Status => self.write_report(),
            Command::Stop if active_workflow.is_none() && self.input.is_busy => self.actions.interrupt = true,
            Command::Stop | Command::Resume | Command::FollowUp(_) if active_workflow.is_none() => {
                bail!("no workflow is under way; start one with /feature-factory <request>")
            }
            Command::Stop => {
                self.get_run_mut()?.workflow.halt = Some(Halt::new(Outcome::Stopped, ""));
                self.actions.interrupt = self.input.is_busy;
                self.write_report();
            }
            Command::FollowUp(text) if self.state.is_running() => {
                self.apply_if_running(Event::FollowUp(text.to_owned()));
                self.actions.report = Some("The follow-up is saved, and goes out as the next turn.".into());
            }
            _ if self.input.is_busy => bail!("a phase is running; wait for it, or pause it with Esc"),
            Command::FollowUp(text) => self.start_or_resume_workflow(Event::FollowUp(text.to_owned()))?,
            Command::Resume => self.start_or_resume_workflow(Event::Resume)?,
            Command::StandalonePhase { name, text } => self.run_standalone_phase(name, text)?,
            Command::Start(request) => {
                if let Some(Outcome::Paused | Outcome::AwaitingApproval) = active_workflow.and_then(Workflow::outcome) {
                    bail!(
                        "a workflow is paused; use /feature-factory resume, or /feature-factory stop before a new one"
                    );
                }
                if active_workflow.is_some() && command::starts_with_subcommand(request) {
                    bail!(
                        "that would replace this workflow. Answer it with /ff-follow-up <text>, or use resume or stop alone"
                    );
                }
                self.state.run = Some(WorkflowRun::new(request));
                self.actions.session_name = Some(report::format_session_name(request));
                self.start_or_resume_workflow(Event::Start).unwrap_or_else(|error| self.halt_on_error(&error));
            }
        }
        Ok(())
    }

    /// Copies the settings that the user changed during a phase into the saved user configuration.
    fn apply_user_overrides(&mut self, overrides: UserOverrides) {
        let current = PhaseConfigResolver::new(self.call, None, &self.input.thinking, &[]).user_config;
        let Some(user_config) = &mut self.state.user_config else { return };
        if overrides.model {
            user_config.model = current.model;
        }
        if overrides.thinking {
            user_config.thinking = current.thinking;
        }
    }

    fn get_run_mut(&mut self) -> Result<&mut WorkflowRun> {
        self.state.run.as_mut().context("there is no workflow")
    }

    /// Validates the remaining phases, and then applies `event`, which starts or resumes the workflow.
    fn start_or_resume_workflow(&mut self, event: Event) -> Result<()> {
        self.actions.report = None;
        let skipped = build_policy(&self.call.read_settings()?, &self.phases)?.skipped;
        let current = self.get_run_mut()?.workflow.phase;
        let later = Phase::ALL.into_iter().filter(|phase| ![current, Phase::Planning].contains(phase));
        let remaining = [current].into_iter().chain(later).filter(|phase| !skipped.contains(phase));
        self.create_resolver()
            .validate_phases(&remaining.map(|phase| self.phases.get(phase.name())).collect::<Result<Vec<_>>>()?)?;
        let (call, branch_cost) = (self.call, self.input.branch_cost);
        let run = self.get_run_mut()?;
        if run.workflow.turn_count == 0 {
            run.baseline = change::capture_snapshot(call)?;
            change::delete_expired_snapshots(call);
        }
        run.start_cost_tracking(branch_cost);
        self.apply_event(event).unwrap_or_else(|error| self.halt_on_error(&error));
        Ok(())
    }

    /// Applies `event` if a workflow is running, which is not the case after a stop or during a standalone phase.
    fn apply_if_running(&mut self, event: Event) {
        if self.state.is_running() {
            self.apply_event(event).unwrap_or_else(|error| self.halt_on_error(&error));
        }
    }

    fn apply_event(&mut self, event: Event) -> Result<()> {
        let settings = self.call.read_settings()?;
        let policy = build_policy(&settings, &self.phases)?;
        let workflow = &mut self.get_run_mut()?.workflow;
        let previous_history_len = workflow.history.len();
        let next = workflow.apply(event.clone(), &policy);
        if let (Some(&phase), Event::Responded(response)) = (workflow.history.get(previous_history_len), event) {
            self.actions.anchor = Some(report::create_anchor(workflow, phase, &response.text));
        }
        match next {
            NextAction::Send(request) => self.send_phase_prompt(&request, &settings)?,
            NextAction::Check => {
                if let Some(failure) = self.state.run.as_mut().and_then(|run| run.previous_failure.as_mut()) {
                    failure.record_progress(self.call);
                }
                self.actions.task = Some(WorkflowTask::Check);
            }
            NextAction::Nothing if self.state.is_running() => {}
            NextAction::Nothing => self.report_outcome(),
        }
        Ok(())
    }

    fn send_phase_prompt(&mut self, request: &PromptRequest, settings: &FactorySettings) -> Result<()> {
        let WorkflowRun { workflow, baseline, .. } = self.get_run_mut()?.clone();
        let phase = self.phases.get(workflow.phase.name())?;
        let instructions = &expand_instructions(phase).with_context(|| describe_source(phase))?;
        let (config, acp) = self.create_resolver().resolve_phase(phase)?;
        // Captured before the diff, so that an edit between the two cannot go unreviewed.
        let read_only_turn = ReadOnlyTurn::start(self.call, phase, true)?;
        // An ACP agent may receive none of the earlier messages.
        let context = if acp.is_some() { &VisibleContext::default() } else { &self.input.visible_context };
        let max_prompt_chars = acp.as_ref().map(|acp| acp.max_prompt_chars);
        let describe = || change::describe_change(self.call, baseline.as_ref(), max_prompt_chars, context);
        let change = workflow.phase.is_review().then(describe).transpose()?;
        let check = get_check_command(settings).map(redact);
        let plan_reference = prompt::find_plan_reference(&workflow, context);
        let inputs = PromptInputs {
            instructions,
            change: change.as_ref().map(|change| change.text.as_str()),
            check: check.as_deref(),
            plan_reference: plan_reference.as_deref(),
        };
        self.state.read_only_turn = read_only_turn;
        let phase_prompt = prompt::build_phase_prompt(&workflow, &inputs);
        let message = PhaseMessage {
            title: report::format_prompt_title(&workflow, request.kind, check.is_some()),
            text: prompt::build_user_message(&workflow, request, &phase_prompt),
            omitted_text: prompt::format_omitted_text(
                plan_reference.and(workflow.plan.as_deref()),
                change.as_ref().map_or("", |change| &change.omitted_diffs),
            ),
        };
        self.schedule_prompt(message, phase_prompt, config, acp);
        Ok(())
    }

    fn run_standalone_phase(&mut self, name: &str, text: &str) -> Result<()> {
        if name.is_empty() {
            let names: Vec<&str> = self.phases.all().iter().map(|phase| phase.name.as_str()).collect();
            bail!("usage: /ff-phase <name> <text>. The phases are {}", names.join(", "));
        }
        let phase = self.phases.get(name)?;
        self.create_resolver().validate_phases(&[phase])?;
        let (config, acp) = self.create_resolver().resolve_phase(phase)?;
        let prompt = prompt::build_standalone_prompt(&phase.name, &expand_instructions(phase)?, text);
        self.state.read_only_turn = ReadOnlyTurn::start(self.call, phase, false)?;
        let title = report::format_title(&phase.name);
        self.schedule_prompt(
            PhaseMessage { title, text: prompt.clone(), omitted_text: String::new() },
            prompt,
            config,
            acp,
        );
        Ok(())
    }

    fn schedule_prompt(
        &mut self,
        prompt: PhaseMessage,
        phase_prompt: String,
        config: AgentConfig,
        acp: Option<AcpPhase>,
    ) {
        self.state.user_config = Some(self.create_resolver().user_config);
        let acp = acp.map(|acp| Box::new(AcpPhase { phase_prompt, ..acp }));
        self.actions.task =
            Some(WorkflowTask::Prompt { prompt: Box::new(prompt), config, acp, blocked_call: BLOCKED_PIVOT });
    }

    fn create_resolver(&self) -> PhaseConfigResolver<'_> {
        PhaseConfigResolver::new(self.call, self.state.user_config.clone(), &self.input.thinking, &self.input.all_tools)
    }

    fn halt_on_error(&mut self, error: &anyhow::Error) {
        let failure = Halt::new(Outcome::Failed, format!("{error:#}"));
        self.halt_workflow(if self.call.cancellation.is_cancelled() {
            reply::create_interrupt_halt()
        } else {
            failure
        });
    }

    fn halt_workflow(&mut self, halt: Halt) {
        if let Some(run) = self.state.run.as_mut().filter(|run| run.workflow.is_running()) {
            run.workflow.halt = Some(halt);
            self.report_outcome();
        }
    }

    fn report_outcome(&mut self) {
        let is_done = self.state.workflow().and_then(Workflow::outcome) == Some(Outcome::Done);
        if let Some(run) = self.state.run.as_mut().filter(|_| is_done) {
            run.change_summary = Some(change::summarize_change(self.call, run.baseline.as_ref()));
        }
        self.actions.exit_code = Some(u8::from(!is_done));
        self.write_report();
    }

    fn write_report(&mut self) {
        let branch_cost = self.input.branch_cost;
        self.actions.report = Some(match &mut self.state.run {
            None => "This session has no workflow.".into(),
            Some(run) => {
                if !run.workflow.is_running() {
                    run.stop_cost_tracking(branch_cost);
                }
                report::format_report(run, run.compute_cost(branch_cost))
            }
        });
    }
}
