//! The tool results of a session, as [`crate::SessionStore::read_log`] returns them.

use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use crate::expand::ExcerptDetails;

#[derive(Debug, Default, Deserialize, TS)]
pub struct ToolCall {
    pub tool: String,
    /// As the model wrote them, so not validated against the tool's schema.
    #[ts(type = "unknown")]
    pub args: Value,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct LogPage {
    pub events: Vec<LogEvent>,
    /// The `start` of the next page.
    pub end: usize,
    pub has_more: bool,
}

#[derive(Debug, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LogEvent {
    Result(Box<LoggedResult>),
    /// A `context_edit` entry.
    Edit {
        target_id: String,
    },
    /// A pivot, which abandoned the entries with these ids.
    Pivot {
        abandoned_ids: Vec<String>,
    },
}

#[derive(Debug, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct LoggedResult {
    pub entry_id: String,
    pub time_ms: i64,
    pub call: ToolCall,
    /// The calls that a script made.
    pub nested_calls: Vec<ToolCall>,
    pub text: String,
    pub is_error: bool,
    /// True if Pi's size limit truncated `text`.
    pub is_truncated: bool,
    /// The unified diff of an `edit`.
    pub patch: Option<String>,
    pub excerpt: Option<ExcerptDetails>,
    /// The encoded sample of the saved output's line hashes.
    pub fingerprint: Option<String>,
}
