//! The session entry that pins a search backend.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The search backend chosen for a session. The newest entry applies.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct SearchPin {
    #[serde(rename = "version")]
    pub version: u32,
    #[serde(rename = "provider")]
    pub provider: String,
}
