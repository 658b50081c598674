//! The effect of one run on the session's savings.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Relative to a parent that makes the same calls itself, and so pays as much for them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct RunSavings {
    /// The tokens of the child's calls and results, which the parent's later requests do not contain.
    #[serde(rename = "contextTokens")]
    pub context_tokens: u32,
    /// The input of the child's first request or, for a run without an answer, of all its requests.
    #[serde(rename = "overheadTokens")]
    pub overhead_tokens: u32,
    #[serde(rename = "overheadUsd")]
    pub overhead_usd: f64,
}
