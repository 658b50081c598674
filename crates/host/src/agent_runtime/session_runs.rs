//! What the parent's session records about its runs. It decides which results are still to be delivered.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The data of a `thresh-runs` session entry. A key is `<run id>:<turn>`, and identifies one result.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct RunsEntry {
    #[serde(rename = "version")]
    pub version: u32,
    #[serde(rename = "ids")]
    pub ids: Vec<String>,
    #[serde(rename = "background")]
    pub background_keys: Vec<String>,
}

/// Collected from the entries of all branches.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SessionRuns {
    /// Oldest first, without duplicates.
    pub ids: Vec<String>,
    pub background_keys: Vec<String>,
    /// The keys of the results that a message or a tool result contains.
    pub delivered_keys: Vec<String>,
    /// The keys of the background results whose usage is in the session's totals.
    pub counted_keys: Vec<String>,
}
