//! The `thresh.context` settings.

use serde::{Deserialize, Serialize};
use thresh_host::Settings;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ContextSettings {
    /// Enables folding of old tool calls without an anchor.
    pub auto_fold: bool,
    /// Number of newest turns that automatic folding excludes.
    pub keep_turns: std::num::NonZeroUsize,
}

impl Default for ContextSettings {
    fn default() -> Self {
        Self { auto_fold: true, keep_turns: const { std::num::NonZeroUsize::new(3).unwrap() } }
    }
}

impl Settings for ContextSettings {
    const KEY: &'static str = "context";
}
