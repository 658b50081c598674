//! The `thresh.quota` settings.

use serde::{Deserialize, Serialize};
use thresh_host::Settings;
use thresh_host::credentials::ServiceSettings;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct QuotaSettings {
    pub kimi: ServiceSettings,
    pub minimax: ServiceSettings,
    pub xiaomi: ServiceSettings,
    pub crofai: ServiceSettings,
    pub openrouter: ServiceSettings,
    pub zai: ServiceSettings,
    pub deepseek: ServiceSettings,
    pub codex: ServiceSettings,
}

impl Settings for QuotaSettings {
    const KEY: &'static str = "quota";
}
