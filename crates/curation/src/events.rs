//! The events that a host sends to this feature, and their responses.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use thresh_host::Usage;
use thresh_host::expand::ExcerptDetails;
use thresh_host::tool_results::ToolCall;
use ts_rs::TS;

/// The arguments of Pi's built-in tools that curation uses.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default)]
#[ts(optional_fields)]
pub struct ToolArgs {
    pub intent: Option<String>,
    pub path: Option<String>,
    pub command: Option<String>,
    pub pattern: Option<String>,
    pub offset: Option<f64>,
    pub limit: Option<f64>,
}

/// A tool call that Pi has executed, with the result that stock Pi would send.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BaselineResult {
    pub tool: String,
    pub args: ToolArgs,
    pub text: String,
    pub is_error: bool,
    pub exit_code: Option<i32>,
    /// True if Pi's size limit truncated `text`.
    pub truncated: bool,
    /// The file in which Pi stored a command's complete output.
    pub full_output_path: Option<PathBuf>,
}

#[derive(Debug, Default, Serialize, TS)]
pub struct CuratedResult {
    /// `None` keeps the baseline result.
    pub replacement: Option<Replacement>,
    /// A sample of the saved output's line hashes. It is stored in the session, so the guard outlasts the output.
    pub fingerprint: Option<String>,
    pub usage: Option<Usage>,
    /// A message for the user.
    pub warning: Option<String>,
}

#[derive(Debug, Serialize, TS)]
pub struct Replacement {
    pub text: String,
    pub details: ExcerptDetails,
}

/// A `write` or `bash` call that has not run yet.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PendingToolCall {
    pub call: ToolCall,
    /// The earlier calls of the same reply that have no result yet, because Pi runs them in parallel with `call`.
    pub concurrent_calls: Vec<ToolCall>,
}
