//! The `thresh.factory` settings.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use thresh_host::Settings;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FactorySettings {
    /// Pause after planning until the user approves the plan.
    pub approve_plan: bool,
    /// A shell command that must pass before each review.
    pub check: Option<String>,
    pub check_timeout_seconds: NonZeroU32,
    /// The idle timeout of an ACP agent during a prompt.
    pub acp_silence_seconds: NonZeroU32,
}

impl Default for FactorySettings {
    fn default() -> Self {
        const DEFAULT_TIMEOUT_SECONDS: NonZeroU32 = NonZeroU32::new(1800).unwrap();
        Self {
            approve_plan: false,
            check: None,
            check_timeout_seconds: DEFAULT_TIMEOUT_SECONDS,
            acp_silence_seconds: DEFAULT_TIMEOUT_SECONDS,
        }
    }
}

impl Settings for FactorySettings {
    const KEY: &'static str = "factory";
}
