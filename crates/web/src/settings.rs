//! The `thresh.web` settings.

use serde::{Deserialize, Serialize};
use thresh_host::Settings;
use thresh_host::credentials::ServiceSettings;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WebSettings {
    /// The backend for a session without a pin.
    pub provider: String,
    /// The timeout of a search on one backend, including rate limit delays.
    pub search_seconds: u64,
    /// The timeout of a download, and separately of its conversion to text.
    pub fetch_seconds: u64,
    /// Non-public addresses and CIDR ranges that may be fetched.
    pub allowed_ranges: Vec<String>,
    pub zai: ServiceSettings,
    pub google: ModelSearchSettings,
    pub openai: ModelSearchSettings,
    pub xai: ModelSearchSettings,
    pub anthropic: ModelSearchSettings,
    pub codex: ModelSearchSettings,
    pub claude_bridge: ClaudeBridgeSettings,
    pub searxng: ServiceSettings,
    pub brave: ServiceSettings,
    pub tavily: ServiceSettings,
    pub exa: ServiceSettings,
    pub duckduckgo: DuckDuckGoSettings,
}

impl Settings for WebSettings {
    const KEY: &'static str = "web";
}

impl Default for WebSettings {
    fn default() -> Self {
        Self {
            provider: "auto".into(),
            search_seconds: 60,
            fetch_seconds: 30,
            allowed_ranges: Vec::new(),
            zai: Default::default(),
            google: Default::default(),
            openai: Default::default(),
            xai: Default::default(),
            anthropic: Default::default(),
            codex: Default::default(),
            claude_bridge: Default::default(),
            searxng: Default::default(),
            brave: Default::default(),
            tavily: Default::default(),
            exa: Default::default(),
            duckduckgo: Default::default(),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelSearchSettings {
    pub base_url: Option<String>,
    pub model: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClaudeBridgeSettings {
    /// The name or path of the executable.
    pub command: String,
    pub model: String,
}

impl Default for ClaudeBridgeSettings {
    fn default() -> Self {
        Self { command: "claude".into(), model: "haiku".into() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DuckDuckGoSettings {
    pub base_url: String,
    pub seconds_apart: u32,
    pub per_ten_minutes: std::num::NonZeroUsize,
}

impl Default for DuckDuckGoSettings {
    fn default() -> Self {
        let per_ten_minutes = std::num::NonZeroUsize::new(10).unwrap();
        Self { base_url: "https://html.duckduckgo.com".into(), seconds_apart: 10, per_ten_minutes }
    }
}
