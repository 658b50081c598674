//! The output of a child agent.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use crate::Usage;

#[derive(Debug, Clone, PartialEq)]
pub enum ChildEvent {
    /// The child has started and accepts `ChildCommand::Configure`.
    Ready(ToolSet),
    Configured,
    /// An extension handled the prompt, so the model may never receive it.
    PromptIntercepted,
    /// A command failed with this error message.
    CommandFailed(String),
    /// Maps the session entry id of each tool result to its tool call id.
    ResultEntries(BTreeMap<String, String>),
    /// The session entries that the child has appended since the last such event.
    Entries(Vec<Value>),
    /// The output so far of a running tool call.
    ToolOutput {
        call_id: String,
        text: String,
    },
    Dialog(Dialog),
    Notice(String),
    /// A model request is retried after this error.
    Retrying(String),
    RunStarted,
    TurnStarted,
    /// `text` extends the streaming message, and `usage` is the cumulative usage of that message.
    MessageDelta {
        text: String,
        usage: Usage,
    },
    AssistantMessage(AssistantMessage),
    ToolResult(ToolResult),
    /// A message from the user or an extension.
    InputMessage {
        role: String,
        text: String,
    },
    /// Usage outside any message, such as that of a compaction.
    Usage(Usage),
    /// The child is idle and has no queued work.
    Settled,
}

/// The registered and the active tools of a session.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, TS)]
pub struct ToolSet {
    pub all: Vec<String>,
    pub active: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct AssistantMessage {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub stop_reason: StopReason,
    pub error_message: Option<String>,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StopReason {
    #[default]
    Complete,
    OutputLimit,
    /// The request failed or was aborted.
    Error,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolResult {
    pub call_id: String,
    pub tool_name: String,
    pub text: String,
    pub is_error: bool,
    pub details: Value,
    /// The usage of nested model calls.
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Dialog {
    pub id: String,
    pub title: String,
    pub kind: DialogKind,
    /// The time after which the child continues without a response.
    pub timeout: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DialogKind {
    Confirm {
        message: String,
    },
    Select {
        options: Vec<String>,
    },
    Input {
        placeholder: String,
    },
    Editor {
        initial_text: String,
    },
    /// The request is invalid, but the child still waits for a response.
    Unsupported,
}
