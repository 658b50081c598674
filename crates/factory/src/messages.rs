//! The inputs and outputs of the handlers.
//!
//! The host sends each [`WorkflowEvent`] in a [`StepRequest`] and executes the resulting [`WorkflowActions`].
//! Completing their [`WorkflowTask`] produces the next event.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

/// The name of the Pi provider that forwards requests to an ACP agent.
pub const ACP_PROVIDER: &str = "feature-factory-acp";

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StepRequest {
    pub event: WorkflowEvent,
    /// The latest [`FactoryRecord`] on the session's branch, or null.
    #[ts(type = "unknown")]
    pub record: Value,
    /// Whether the task of an earlier step is still running.
    pub is_busy: bool,
    pub thinking: String,
    /// Every tool that Pi could activate.
    pub all_tools: Vec<String>,
    /// The total cost of the branch in USD.
    pub branch_cost: f64,
    pub visible_context: VisibleContext,
}

/// The texts in the model's context that folding does not remove, oldest first.
#[derive(Debug, Default, Deserialize, TS)]
pub struct VisibleContext {
    pub prompts: Vec<String>,
    pub replies: Vec<String>,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PhaseMessage {
    /// The line that the terminal shows while the message is collapsed.
    pub title: String,
    pub text: String,
    /// The plan and diffs that `text` only refers to. The host sends them after a compaction.
    pub omitted_text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum WorkflowEvent {
    Command {
        name: String,
        args: String,
    },
    /// The session was opened, or moved to another branch.
    Opened,
    /// Pi emitted `agent_settled` after a phase's prompt.
    Settled {
        replies: Vec<AssistantReply>,
        aborted: bool,
        /// The settings that the user changed during the prompt.
        overrides: UserOverrides,
        /// The ACP agent's error, which the provider withholds from Pi to prevent a retry.
        acp_error: Option<String>,
    },
    Checked {
        failure: Option<CheckFailure>,
    },
    Aborted,
    /// The task could not be executed.
    Failed {
        cause: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CheckFailure {
    /// The command, its exit status and its curated output, with secret values redacted.
    pub text: String,
    /// Equal for failures that differ at most in the digits of their output.
    pub fingerprint: u32,
    /// For exit statuses 126 and 127, the command and then the line of output that gives the cause.
    pub launch_error: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct UserOverrides {
    pub model: bool,
    pub thinking: bool,
}

/// One assistant message in response to a phase's prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AssistantReply {
    pub provider: String,
    pub texts: Vec<String>,
    /// Pi's `stopReason`.
    pub stop_reason: String,
    pub error: Option<String>,
}

#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowActions {
    /// The record to append to the session, if the state changed.
    pub record: Option<FactoryRecord>,
    pub session_name: Option<String>,
    pub anchor: Option<PhaseAnchor>,
    pub widget: Vec<String>,
    /// Whether to abort the running task.
    pub interrupt: bool,
    pub restore: Option<AgentConfig>,
    pub report: Option<String>,
    /// The exit code of `pi -p`.
    pub exit_code: Option<u8>,
    pub task: Option<WorkflowTask>,
}

/// The data of a `thresh-factory` session entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FactoryRecord {
    #[serde(rename = "version")]
    pub version: u32,
    /// Whether opening the session requires a step.
    #[serde(rename = "open")]
    pub is_active: bool,
    /// The user's configuration, saved while a phase's configuration is active.
    #[serde(rename = "own")]
    pub user_config: Option<AgentConfig>,
    #[ts(type = "unknown")]
    #[serde(rename = "workflow")]
    pub workflow: Value,
    /// The working tree at the start of a running read-only turn.
    #[ts(type = "unknown", optional)]
    #[serde(rename = "readOnlyTurn", default, skip_serializing_if = "Option::is_none")]
    pub read_only_turn: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AgentConfig {
    #[serde(rename = "model")]
    pub model: Option<ModelReference>,
    #[serde(rename = "tools")]
    pub tools: Vec<String>,
    #[serde(rename = "thinking")]
    pub thinking: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ModelReference {
    #[serde(rename = "provider")]
    pub provider: String,
    #[serde(rename = "id")]
    pub id: String,
}

#[derive(Debug, PartialEq, Serialize, TS)]
pub struct PhaseAnchor {
    pub name: String,
    pub summary: String,
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum WorkflowTask {
    Prompt { prompt: Box<PhaseMessage>, config: AgentConfig, acp: Option<Box<AcpPhase>>, blocked_call: BlockedToolCall },
    Check,
}

/// A tool call that is rejected during a phase.
#[derive(Debug, Serialize, TS)]
pub struct BlockedToolCall {
    pub tool: &'static str,
    pub action: &'static str,
    pub reason: &'static str,
}

#[derive(Debug, Deserialize, TS)]
pub struct CheckRequest {
    /// The shell of Pi's `bash` tool.
    pub shell: String,
    /// Pi's `shellCommandPrefix`.
    pub prefix: Option<String>,
}

/// The configuration of a phase that runs on an ACP agent.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AcpPhase {
    pub agent: String,
    pub model: Option<String>,
    pub thinking: Option<String>,
    /// The Pi tools whose ACP equivalents need no permission dialog.
    pub tools: Vec<String>,
    /// Whether thinking and tool calls are shown.
    pub is_verbose: bool,
    /// The size limit of the prompt. Older messages are dropped to meet it.
    pub max_prompt_chars: usize,
    /// The phase's complete prompt, which is never dropped.
    pub phase_prompt: String,
}

#[derive(Debug, Deserialize, TS)]
pub struct AcpRequest {
    pub phase: AcpPhase,
    pub messages: Vec<AcpMessage>,
}

/// A message of the conversation that precedes an ACP prompt.
#[derive(Debug, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AcpMessage {
    pub role: String,
    pub text: String,
    pub tool_calls: Vec<AcpToolCall>,
    /// Set for a tool result.
    pub tool_call_id: Option<String>,
}

#[derive(Debug, Deserialize, TS)]
pub struct AcpToolCall {
    pub id: String,
    pub name: String,
    #[ts(type = "unknown")]
    pub arguments: Value,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AcpResponse {
    /// The cost in USD, or 0 if the agent reports none.
    pub cost: f64,
    pub stop_reason: AcpStopReason,
    pub error: Option<String>,
}

/// Why an ACP agent stopped, as a Pi `stopReason`.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum AcpStopReason {
    Stop,
    Length,
    Aborted,
    Error,
}
