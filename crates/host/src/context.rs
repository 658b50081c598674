//! The types of the `context` feature that [`crate::SessionStore`] and other features use.

use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use thresh_session::outline::{BranchUpdate, ReadBranch};
use ts_rs::TS;

pub const TOOL: &str = "context";
/// The `customType` values of this feature's session entries.
pub const ANCHOR_ENTRY: &str = "thresh-anchor";
pub const FOLD_ENTRY: &str = "thresh-cut";

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ReadToolCall {
    /// Index of the tool call's result among the entries of the branch.
    pub result_index: usize,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolCallRecord {
    pub tool: String,
    #[ts(type = "unknown")]
    pub args: Value,
    /// The text of the reply that made the call.
    pub prose: String,
    pub is_error: bool,
    pub result: String,
    /// True if `result` is an excerpt of the output or lacks its start.
    pub is_partial: bool,
    /// The Unix time of the result message.
    pub timestamp_ms: Option<u64>,
}
