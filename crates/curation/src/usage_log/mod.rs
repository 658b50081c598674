//! The usage log: one record per curated tool call. It holds counts, never output text.

mod json_lines;

use std::borrow::Cow;
use std::path::Path;
use std::time::SystemTime;

pub(crate) use json_lines::JsonLinesFile;
use serde::{Deserialize, Serialize};
use thresh_host::Call;
use thresh_os::environment::read_path_variable;
use thresh_text::tokens::estimate_tokens;

const FORMAT_VERSION: u32 = 1;

/// One call of a curated tool, or one expansion of its output.
#[derive(Debug, Serialize, Deserialize)]
pub struct UsageRecord<'a> {
    /// Its key distinguishes Thresh's records from those of other programs.
    #[serde(rename = "thresh")]
    pub format_version: u32,
    /// Unix time in seconds.
    #[serde(rename = "at")]
    pub timestamp: u64,
    #[serde(rename = "session", borrow)]
    pub session_id: Cow<'a, str>,
    #[serde(rename = "tool", borrow)]
    pub tool: Cow<'a, str>,
    #[serde(rename = "outcome")]
    pub outcome: Outcome,
    /// Tokens that stock Pi would have sent. Zero for an expansion.
    #[serde(rename = "stock")]
    pub baseline_tokens: u32,
    #[serde(rename = "sent")]
    pub sent_tokens: u32,
    #[serde(rename = "curator", default, skip_serializing_if = "Option::is_none")]
    pub curator: Option<CuratorUsage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    #[serde(rename = "whole")]
    Baseline,
    #[serde(rename = "cut")]
    Excerpt,
    #[serde(rename = "expanded")]
    Expansion,
}

/// The token usage and cost of one curator model request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CuratorUsage {
    #[serde(rename = "model")]
    pub model: String,
    #[serde(rename = "input")]
    pub input_tokens: u32,
    #[serde(rename = "output")]
    pub output_tokens: u32,
    #[serde(rename = "cached")]
    pub cached_tokens: u32,
    #[serde(rename = "cost")]
    pub cost_usd: f64,
}

impl<'a> UsageRecord<'a> {
    /// Creates the record of a tool call that returned the `baseline` text.
    pub fn new(session_id: &'a str, tool: &'a str, baseline: &str) -> Self {
        let token_count = estimate_tokens(baseline) as u32;
        Self {
            format_version: FORMAT_VERSION,
            timestamp: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            session_id: session_id.into(),
            tool: tool.into(),
            outcome: Outcome::Baseline,
            baseline_tokens: token_count,
            sent_tokens: token_count,
            curator: None,
        }
    }

    pub fn with_excerpt(self, excerpt: &str) -> Self {
        Self { outcome: Outcome::Excerpt, sent_tokens: estimate_tokens(excerpt) as u32, ..self }
    }

    pub fn count_saved_tokens(&self) -> i64 {
        i64::from(self.baseline_tokens) - i64::from(self.sent_tokens)
    }

    pub fn from_expansion(session_id: &'a str, tool: &'a str, text: &str) -> Self {
        Self { outcome: Outcome::Expansion, baseline_tokens: 0, ..Self::new(session_id, tool, text) }
    }

    /// Returns `None` if `line` is incomplete, from another program or of another format version.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        serde_json::from_str::<Self>(str::from_utf8(line).ok()?)
            .ok()
            .filter(|record| record.format_version == FORMAT_VERSION)
    }
}

/// Ignores a write error, which must not fail the tool call.
pub(crate) fn record_usage(call: &Call, record: &UsageRecord) {
    let _ = open_usage_log(&call.session.agent_dir).append(record);
}

pub(crate) fn open_usage_log(agent_dir: &Path) -> JsonLinesFile {
    let get_default_path = || agent_dir.join("curated-tools").join("token-usage.jsonl");
    JsonLinesFile::new(read_path_variable("PI_CURATION_STATS_PATH").unwrap_or_else(get_default_path))
}
