//! The structured state of a tool call, for rendering. It is stored in the session.

use serde::{Deserialize, Serialize};
use thresh_host::agent_runtime::RunSavings;
use ts_rs::TS;

/// The `details` of the tool's updates and result.
#[derive(Debug, Default, Serialize, TS)]
pub struct SubagentDetails {
    #[serde(rename = "runs")]
    pub runs: Vec<RunView>,
    /// The keys of the results that this tool result contains.
    #[serde(rename = "delivered")]
    pub delivered_keys: Vec<String>,
    /// One for each of `delivered`. In an update, one for each started run.
    #[serde(rename = "savings")]
    pub savings: Vec<RunSavings>,
}

#[derive(Debug, Serialize, TS)]
pub struct RunView {
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "state")]
    pub state: RunState,
    #[serde(rename = "agent")]
    pub agent: String,
    /// The start of the task, on one line.
    #[serde(rename = "task")]
    pub task: String,
    /// Model, turns, tokens, cost and time.
    #[serde(rename = "figures")]
    pub statistics: String,
    /// The latest tool calls and text during the run, then the start of the answer or the cause of failure.
    #[serde(rename = "lines")]
    pub lines: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub enum RunState {
    #[default]
    #[serde(rename = "waiting")]
    Waiting,
    #[serde(rename = "running")]
    Running,
    #[serde(rename = "done")]
    Done,
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "skipped")]
    Skipped,
    #[serde(rename = "stopped")]
    Stopped,
    /// Pi or the engine exited during the run.
    #[serde(rename = "interrupted")]
    Interrupted,
    /// Only in the result of the call that started the run.
    #[serde(rename = "background")]
    Background,
}

impl RunState {
    pub(crate) fn is_active(self) -> bool {
        matches!(self, Self::Waiting | Self::Running | Self::Background)
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running | Self::Background => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
        }
    }
}

/// The content of the `/subagents` view.
#[derive(Debug, Serialize, TS)]
pub struct RunsView {
    pub rows: Vec<RunRow>,
    pub blocks: Vec<TranscriptBlock>,
}

#[derive(Debug, Serialize, TS)]
pub struct RunRow {
    pub id: String,
    /// `None` for a worktree without a run in this session.
    pub state: Option<RunState>,
    pub label: String,
    pub statistics: String,
    /// The `/subagents` actions that apply to this row.
    pub actions: Vec<&'static str>,
}

#[derive(Debug, Serialize, TS)]
pub struct TranscriptBlock {
    pub kind: BlockKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum BlockKind {
    User,
    Assistant,
    Call,
    Output,
}

impl TranscriptBlock {
    pub(crate) fn format_plain(&self) -> String {
        let prefix = match self.kind {
            BlockKind::User => "> ",
            BlockKind::Call => "→ ",
            BlockKind::Assistant | BlockKind::Output => "",
        };
        format!("{prefix}{}", self.text.trim_end())
    }
}
