//! The `thresh.subagents` settings.

use std::num::{NonZeroU32, NonZeroUsize};

use serde::{Deserialize, Serialize};
use thresh_host::Settings;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SubagentsSettings {
    pub concurrency: NonZeroUsize,
    pub timeout_seconds: NonZeroU32,
    pub start_seconds: NonZeroU32,
    /// How long an idle child is kept for the next call. 0 keeps none.
    pub keep_warm_seconds: u32,
    /// The maximum run count of one tool call, including nested runs.
    pub max_runs: usize,
    pub max_depth: u32,
    /// Whether tools that are disabled in the session are also denied to its children.
    pub inherit_tool_limits: bool,
    /// Read only from the user's settings, never from the project's.
    pub confirm_project_agents: bool,
}

impl Default for SubagentsSettings {
    fn default() -> Self {
        Self {
            concurrency: const { NonZeroUsize::new(8).unwrap() },
            timeout_seconds: const { NonZeroU32::new(1800).unwrap() },
            start_seconds: const { NonZeroU32::new(60).unwrap() },
            keep_warm_seconds: 300,
            max_runs: 32,
            max_depth: 2,
            inherit_tool_limits: true,
            confirm_project_agents: true,
        }
    }
}

impl Settings for SubagentsSettings {
    const KEY: &'static str = "subagents";
}
