//! Runs one phase turn on an ACP agent.

mod context;

use std::time::Duration;

use anyhow::Result;
use thresh_acp::{Agent, Listener, PermissionRequest, Session, ToolKind, TurnOutcome, Update};
use thresh_host::Call;
use thresh_host::MessageChunk;
use thresh_secrets::redact;
use thresh_text::truncate_to_line;

use crate::messages::{AcpPhase, AcpRequest, AcpResponse, AcpStopReason};
use crate::settings::FactorySettings;

/// The prefix of a text block that shows a tool call. It is a block quote, so it cannot be parsed as a verdict.
pub(crate) const TOOL_LINE_PREFIX: &str = "> ⚙ ";
const MAX_TITLE_CHARS: usize = 200;
const MAX_DETAIL_CHARS: usize = 2000;
const ALLOW: &str = "Allow";
const DENY: &str = "Deny";

/// Sends one prompt. A failure during the prompt is returned in the response, so that its cost is still recorded.
pub fn run_acp_prompt(call: &Call, AcpRequest { phase, messages }: AcpRequest) -> Result<AcpResponse> {
    let settings: FactorySettings = call.read_settings()?;
    let cwd = &call.session.cwd;
    let agent = Agent::find(&phase.agent, cwd)?;
    let mut session = Session::open(&agent, cwd, &call.cancellation)?;
    if let Some(model) = &phase.model {
        session.set_model(model)?;
    }
    if let Some(level) = &phase.thinking {
        session.set_thinking_level(level)?;
    }
    let mut forwarder = UpdateForwarder { call, phase: &phase, agent: &agent.name, open_block: None, cost: 0.0 };
    let idle_timeout = Duration::from_secs(settings.acp_silence_seconds.get().into());
    let messages = context::render_messages(&messages, cwd);
    let stop = session.prompt(
        context::build_prompt(&messages, &redact(&phase.phase_prompt), phase.max_prompt_chars),
        idle_timeout,
        &mut forwarder,
    );
    let (stop_reason, error) = match stop {
        Ok(TurnOutcome::Finished) => (AcpStopReason::Stop, None),
        Ok(TurnOutcome::LimitReached) => (AcpStopReason::Length, None),
        Err(_) if call.cancellation.is_cancelled() => (AcpStopReason::Aborted, None),
        Err(error) => (AcpStopReason::Error, Some(format!("{error:#}"))),
    };
    Ok(AcpResponse { cost: forwarder.cost, stop_reason, error })
}

struct UpdateForwarder<'a> {
    call: &'a Call,
    phase: &'a AcpPhase,
    agent: &'a str,
    /// Whether the open block is a thinking block, or `None` if no block is open.
    open_block: Option<bool>,
    cost: f64,
}

impl UpdateForwarder<'_> {
    fn stream_text(&mut self, thinking: bool, text: &str) {
        let starts_block = self.open_block != Some(thinking);
        if !(starts_block && text.trim().is_empty()) {
            self.open_block = Some(thinking);
            self.call.host.stream_chunk(self.call, MessageChunk { thinking, starts_block, text: text.to_owned() });
        }
    }

    /// Shows a permission dialog. Dismissing it with Esc cancels the call.
    fn request_permission(&self, PermissionRequest { title, detail, .. }: &PermissionRequest) -> bool {
        let [summary, detail] = [title, detail].map(|text| truncate_to_line(text, MAX_DETAIL_CHARS));
        let title = format!("Let {} do this? This phase's tools do not cover it.\n{summary}\n{detail}", self.agent);
        // The dialog may open while the user is typing, so the default option is `DENY`.
        let choice = self.call.host.select_option(self.call, &title, &[DENY.into(), ALLOW.into()]);
        if matches!(choice, Ok(None)) {
            self.call.cancellation.cancel();
        }
        choice.is_ok_and(|choice| choice.as_deref() == Some(ALLOW))
    }

    /// Closes the open block, and shows the tool call if `is_shown` is true.
    fn emit_tool_line(&mut self, is_shown: bool, title: &str, note: &str) {
        self.open_block = None;
        if is_shown {
            self.stream_text(false, &format!("{TOOL_LINE_PREFIX}{}{note}", truncate_to_line(title, MAX_TITLE_CHARS)));
            self.open_block = None;
        }
    }
}

impl Listener for UpdateForwarder<'_> {
    fn on_update(&mut self, update: Update) {
        match update {
            Update::Text(text) => self.stream_text(false, text),
            Update::Thought(text) if self.phase.is_verbose => self.stream_text(true, text),
            Update::Thought(_) => {}
            Update::ToolStarted(title) => self.emit_tool_line(self.phase.is_verbose, title, ""),
            Update::ToolFailed(title) => self.emit_tool_line(self.phase.is_verbose, title, " (failed)"),
            Update::Cost(cost) => self.cost = cost,
        }
    }

    fn is_allowed(&mut self, permission: &PermissionRequest) -> bool {
        let allowed = is_covered(permission.kind, &self.phase.tools)
            || self.call.session.has_ui && self.request_permission(permission);
        if !allowed {
            self.emit_tool_line(self.phase.is_verbose, &permission.title, " (denied)");
        }
        allowed
    }
}

fn is_covered(kind: ToolKind, tools: &[String]) -> bool {
    let required_tools: &[&str] = match kind {
        ToolKind::Think => return true,
        ToolKind::Read => &["read"],
        ToolKind::Search => &["read", "grep", "find", "ls"],
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => &["edit", "write"],
        ToolKind::Execute => &["bash", "powershell"],
        ToolKind::Fetch => &["web_fetch", "web_search"],
        _ => &[],
    };
    tools.iter().any(|tool| required_tools.iter().any(|name| name.eq_ignore_ascii_case(tool)))
}
