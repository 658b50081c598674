//! The input of a child agent.

use std::path::PathBuf;

use serde::Serialize;
use ts_rs::TS;

#[derive(Debug, PartialEq)]
pub enum ChildCommand {
    /// Valid once, after `ChildEvent::Ready`. The response is `ChildEvent::Configured` or `CommandFailed`.
    Configure(Box<ChildConfig>),
    /// Sends a task to the model as literal text.
    Prompt(String),
    /// Sends a message that the model reads after its current step, or that starts a turn if the child is idle.
    Steer(String),
    /// Loads the session file at this path without writing to it. Valid before `Configure`, and followed by `Ready`.
    Restore(PathBuf),
    RespondToDialog {
        id: String,
        response: DialogResponse,
    },
}

/// The model, prompt and tools that turn an idle child into a specific agent.
#[derive(Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ChildConfig {
    pub provider: String,
    pub model: String,
    pub thinking: Option<String>,
    /// Appended to the system prompt.
    pub prompt: String,
    pub tools: Vec<String>,
    /// If false, tools that extensions register later are also allowed.
    pub is_tool_list_fixed: bool,
    /// Calls of these tools are blocked even if they become active.
    pub denied_tools: Vec<String>,
    /// The serialized permission to delegate, which is opaque to the host.
    pub grant: Option<String>,
    /// Becomes the child's `Session::output_directory`, so that its ids stay valid in the parent.
    pub output_directory: Option<PathBuf>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum DialogResponse {
    Confirmed(bool),
    Text(String),
    /// A guard extension treats this as a denial.
    Dismissed,
}
