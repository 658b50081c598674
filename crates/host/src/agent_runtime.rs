//! Running child agents.
//!
//! [`AgentRuntime`] creates an [`AgentLauncher`], which starts a [`ChildAgent`]. A child receives [`ChildCommand`]s and
//! emits [`ChildEvent`]s. Neither a launcher nor a child borrows from a [`Call`], so both can outlive it.

mod commands;
mod events;
mod savings;
mod session_runs;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
pub use commands::{ChildCommand, ChildConfig, DialogResponse};
use crossbeam_channel::{Receiver, Sender};
pub use events::{AssistantMessage, ChildEvent, Dialog, DialogKind, StopReason, ToolCall, ToolResult, ToolSet};
pub use savings::RunSavings;
use serde::Deserialize;
use serde_json::Value;
pub use session_runs::{RunsEntry, SessionRuns};
use ts_rs::TS;

use crate::Call;

pub const SUBAGENT_TOOL: &str = "subagent";
/// The only tool that modifies files and is inactive by default.
pub const POWERSHELL_TOOL: &str = "powershell";
/// The environment variable that holds [`ChildOptions::depth`] in a child.
pub const DEPTH_VARIABLE: &str = "PI_SUBAGENT_DEPTH";
/// The environment variable that holds [`ChildConfig::grant`] in a child.
pub const GRANT_VARIABLE: &str = "THRESH_SUBAGENT_GRANT";
/// The time that a child has to run its shutdown handlers.
pub const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

pub trait AgentRuntime {
    /// `has_other_directories` must be true if any child will have a `cwd` other than that of the session.
    fn create_launcher(&self, _call: &Call, _has_other_directories: bool) -> Result<Box<dyn AgentLauncher>> {
        bail!("this host cannot run subagents")
    }

    /// Appends `entry` to the session.
    fn record_runs(&self, _call: &Call, _entry: &RunsEntry) {}

    fn read_session_runs(&self, _call: &Call) -> Result<SessionRuns> {
        Ok(SessionRuns::default())
    }

    /// Returns the session's header and the entries of its active branch.
    fn read_conversation(&self, _call: &Call) -> Result<Vec<Value>> {
        bail!("this host has no session")
    }

    /// Returns the `subagent` calls of the assistant message that is being generated.
    fn read_draft_calls(&self, _call: &Call) -> Result<DraftCalls> {
        Ok(DraftCalls { calls: Vec::new(), complete: true })
    }
}

/// Starts children that inherit the extensions, credentials and project trust of the session.
pub trait AgentLauncher: Send + Sync {
    fn describe_parent(&self) -> ParentAgent;

    /// Returns without waiting for [`ChildEvent::Ready`].
    fn start_child(&self, options: &ChildOptions) -> Result<ChildAgent>;
}

/// The state of the delegating session.
#[derive(Debug, Clone, Default)]
pub struct ParentAgent {
    /// The unparsed value of [`DEPTH_VARIABLE`].
    pub depth: Option<String>,
    /// The value of [`GRANT_VARIABLE`].
    pub grant: Option<String>,
    /// True if the user approved the project on the command line.
    pub is_project_approved: bool,
    pub thinking: String,
    pub tools: ToolSet,
    /// The tools that a flag, a setting or an extension has disabled.
    pub disabled_tools: Vec<String>,
}

/// The parameters that are fixed when a child starts. All others are in [`ChildConfig`].
#[derive(Debug, Clone, Copy)]
pub struct ChildOptions<'a> {
    pub cwd: &'a Path,
    /// If `cwd` is in a worktree, the directory that it is a copy of. Its trust applies to `cwd`.
    pub original_cwd: Option<&'a Path>,
    /// 1 for a child of the top-level session.
    pub depth: u32,
    /// Whether the parent's tool selection also restricts the child.
    pub inherit_tool_limits: bool,
}

/// A running child. Dropping it terminates its process tree.
pub struct ChildAgent {
    /// Never blocks. Dropping every sender requests the child to exit.
    pub commands: Sender<ChildCommand>,
    /// Disconnects when the child exits.
    pub events: Receiver<ChildEvent>,
    pub process: Box<dyn ChildProcess>,
}

/// Owns the process tree of a child, and terminates it on drop.
pub trait ChildProcess: Send {
    fn is_running(&self) -> bool;

    /// Terminates a child whose events have disconnected, and returns the cause of its exit.
    fn describe_exit(self: Box<Self>) -> String;
}

impl ChildAgent {
    /// Waits up to [`SHUTDOWN_TIMEOUT`] for the child to exit, then terminates its remaining processes.
    pub fn shut_down(self) {
        drop(self.commands);
        let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
        while Instant::now() < deadline && self.events.recv_deadline(deadline).is_ok() {}
    }
}

/// The `subagent` calls in an assistant message that may still be streaming.
#[derive(Debug, Deserialize, TS)]
pub struct DraftCalls {
    /// The partial arguments of each call.
    #[ts(type = "unknown[]")]
    pub calls: Vec<Value>,
    pub complete: bool,
}

/// Returns true if `path` resolves to `directory` or a descendant. Project trust extends only to such paths.
pub fn is_within(path: &Path, directory: &Path) -> bool {
    matches!((path.canonicalize(), directory.canonicalize()), (Ok(path), Ok(directory)) if path.starts_with(&directory))
}
