//! The user's provider priority order.

use std::fmt;

use anyhow::{Context, Result};
use serde::Deserialize;
use ts_rs::TS;

/// The unparsed provider preference.
#[derive(Debug, Default, Deserialize, TS)]
pub struct RawPreference {
    /// `--subagent-providers`.
    pub flag: Option<String>,
    /// `subagentProviderPreference` in Pi's settings.
    #[ts(type = "unknown")]
    pub setting: serde_json::Value,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Preference {
    pub providers: Vec<String>,
    pub source: PreferenceSource,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PreferenceSource {
    Flag,
    Settings,
    #[default]
    Unset,
}

impl Preference {
    /// Parses `raw.flag`, or `raw.setting` if the flag is blank.
    pub fn new(raw: &RawPreference) -> Result<Self> {
        let (source, text) = match (raw.flag.as_deref().filter(|flag| !flag.trim().is_empty()), &raw.setting) {
            (Some(flag), _) => (PreferenceSource::Flag, flag.to_owned()),
            (None, serde_json::Value::Null) => return Ok(Self::default()),
            (None, serde_json::Value::String(text)) => (PreferenceSource::Settings, text.clone()),
            (None, list) => {
                let names: Vec<String> = serde_json::from_value(list.clone())
                    .context("subagentProviderPreference in Pi's settings must be a list of provider names")?;
                (PreferenceSource::Settings, names.join(","))
            }
        };
        let providers = text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect();
        Ok(Self { providers, source })
    }
}

impl fmt::Display for PreferenceSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Flag => "--subagent-providers",
            Self::Settings => "subagentProviderPreference in settings",
            Self::Unset => "not set",
        })
    }
}
