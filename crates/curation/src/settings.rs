//! The `thresh.curation` and `thresh.curator` settings.

use serde::{Deserialize, Serialize};
use thresh_host::Settings;

/// Only the adapter reads `read`, `bash` and `grep`, which enable curation per tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CurationSettings {
    pub read: bool,
    pub bash: bool,
    pub grep: bool,
    pub widget: bool,
}

impl Default for CurationSettings {
    fn default() -> Self {
        Self { read: true, bash: true, grep: true, widget: true }
    }
}

impl Settings for CurationSettings {
    const KEY: &'static str = "curation";
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CuratorSettings {
    /// `auto`, `local` or `provider/model`.
    pub model: String,
    pub timeout_ms: u64,
}

impl Default for CuratorSettings {
    fn default() -> Self {
        Self { model: "auto".to_owned(), timeout_ms: 5000 }
    }
}

impl Settings for CuratorSettings {
    const KEY: &'static str = "curator";
}
