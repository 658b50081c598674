//! The names and types that every feature that omits output shares with the `expand` tool.

use std::num::NonZeroU64;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Settings;

pub const TOOL: &str = "expand";
/// The prefix of the ids of folded calls, whose text is in the session file.
pub const FOLDED_ID_PREFIX: &str = "f-";

/// `details.thresh` of a result that shows part of a saved output.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
pub struct ExcerptDetails {
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "shownLines")]
    pub shown_line_count: u64,
    #[serde(rename = "totalLines")]
    pub total_line_count: u64,
    /// The path of the saved output. `None` for a folded call.
    #[serde(rename = "saved")]
    pub saved_path: Option<PathBuf>,
    /// The files whose content the output contains.
    #[serde(rename = "files")]
    pub files: Vec<PathBuf>,
    /// The line and byte offset at which the next page starts. `None` if this result does not advance pagination.
    #[serde(rename = "next")]
    pub next_page: Option<(u64, u64)>,
    /// The inclusive ranges of the saved output's lines that the result contains in full, numbered from 1.
    #[serde(rename = "shownRanges", default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub shown_ranges: Option<Vec<(u64, u64)>>,
    /// The indices of the result's lines that a collapsed call shows.
    #[serde(rename = "preview", default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub preview_indices: Option<Vec<usize>>,
    /// Estimated tokens of stock Pi's result minus those of this one. Negative for an expansion.
    #[serde(rename = "savedTokens", default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub saved_tokens: Option<i64>,
}

/// The newest session entry that set the pagination position of an output.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PageCursor {
    pub entry_id: String,
    /// `None` stands for the first page.
    pub next_page: Option<(u64, u64)>,
}

/// The complete text of a folded call.
#[derive(Debug, Default, Serialize, Deserialize, TS)]
pub struct FoldedCall {
    /// The call, if it printed file content. `text` is then only the result, so that line numbers match the file.
    pub heading: Option<String>,
    pub text: String,
    /// The file that the call read or wrote.
    pub path: Option<String>,
    /// The file line number of the first line of `text`, if `text` starts with consecutive lines of one file.
    pub first_line: Option<u64>,
    /// The command line of a `bash` call.
    pub command: Option<String>,
    /// The Unix time of the result message, in milliseconds.
    pub timestamp_ms: Option<u64>,
}

/// The calls of a branch that are no longer in the request.
pub struct FoldedHistory {
    /// The folded-call line and the complete text of each call, newest first.
    pub calls: Vec<(String, String)>,
    /// Number of older calls that exceed the size limit.
    pub omitted_count: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ExpandSettings {
    pub max_megabytes: u64,
    pub max_days: NonZeroU64,
}

impl Default for ExpandSettings {
    fn default() -> Self {
        Self { max_megabytes: 4096, max_days: const { NonZeroU64::new(30).unwrap() } }
    }
}

impl Settings for ExpandSettings {
    const KEY: &'static str = "expand";
}
