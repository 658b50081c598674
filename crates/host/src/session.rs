//! The state of the host's session.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

/// Sent with every call, so that a restarted engine has current state.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    /// Identifies the Pi process. It stays the same when the session changes.
    pub process: String,
    /// The session file. `None` under `--no-session`.
    pub file: Option<PathBuf>,
    /// In a subagent, the directory of the parent's saved outputs. The parent owns it and decides its lifetime.
    #[ts(optional)]
    pub output_directory: Option<PathBuf>,
    pub cwd: PathBuf,
    pub agent_dir: PathBuf,
    /// Whether the host can show dialogs.
    pub has_ui: bool,
    pub model: Option<Model>,
    pub active_tools: Vec<String>,
    /// The `thresh` key of Pi's settings: the user's, merged with a trusted project's.
    #[ts(type = "unknown")]
    pub settings: Value,
}

impl Session {
    pub fn is_tool_active(&self, tool: &str) -> bool {
        self.active_tools.iter().any(|name| name == tool)
    }
}

/// An entry of Pi's model catalog.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub provider: String,
    pub id: String,
    /// The wire protocol, such as `anthropic-messages`.
    pub api: String,
    pub context_window: u64,
    pub prices: Prices,
    pub has_credentials: bool,
    /// The lowest thinking level of a model that cannot disable reasoning.
    #[ts(optional)]
    pub min_thinking_level: Option<String>,
}

impl Model {
    /// Returns `provider/id`.
    pub fn format_full_name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

/// US dollars per million tokens, or zero if the catalog has no price.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

/// Tokens and their cost, in the shape that Pi adds to its totals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total_tokens: u64,
    pub cost: Cost,
}

/// Amounts in US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.total_tokens += other.total_tokens;
        self.cost.input += other.cost.input;
        self.cost.output += other.cost.output;
        self.cost.cache_read += other.cost.cache_read;
        self.cost.cache_write += other.cost.cache_write;
        self.cost.total += other.cost.total;
    }
}
