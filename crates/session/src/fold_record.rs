//! The stored record of a fold batch, and the handling of a request that fails with one.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The data of a `thresh-batch` entry.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct FoldRecord {
    #[serde(rename = "version")]
    pub version: u32,
    #[serde(flatten)]
    pub state: FoldState,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(tag = "state")]
pub enum FoldState {
    #[serde(rename = "tried")]
    Attempted(FoldMetadata),
    #[serde(rename = "kept")]
    Committed,
    #[serde(rename = "refused")]
    Rejected {
        #[serde(rename = "model")]
        model: String,
        #[serde(rename = "overThinking")]
        is_thinking_error: bool,
    },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct FoldMetadata {
    /// Ids of the edited entries.
    #[serde(rename = "targets")]
    pub target_ids: Vec<String>,
    /// The subset of `target_ids` whose content stays in the request, because they only receive text or lose thinking.
    #[serde(rename = "retainedTargets")]
    pub retained_target_ids: Vec<String>,
    /// Id of the last step that this batch or an earlier one has processed.
    #[serde(rename = "through")]
    pub last_entry_id: Option<String>,
    /// Newest first.
    #[serde(rename = "seams")]
    pub breakpoints: Vec<CacheBreakpoint>,
    #[serde(rename = "removedTokens")]
    pub removed_tokens: i64,
    /// Cached tokens that the batch invalidated and the provider had to write again.
    #[serde(rename = "rewrittenTokens")]
    pub rewritten_tokens: usize,
    /// Tokens of the messages before the batch that were expected to be read from the cache.
    #[serde(rename = "reusedTokens")]
    pub reused_tokens: usize,
    /// Cache read price in USD per million tokens. `write_price` has the same unit.
    #[serde(rename = "readPrice")]
    pub read_price: f64,
    #[serde(rename = "writePrice")]
    pub write_price: f64,
}

/// The message at which a fold batch ends. `text` identifies it in a provider payload.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct CacheBreakpoint {
    #[serde(rename = "entry")]
    pub entry: String,
    #[serde(rename = "text")]
    pub text: String,
}

/// The error or abort of a request that attempted a fold batch.
#[derive(Debug, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RequestFailure {
    /// `None` if the request was aborted.
    pub error: Option<String>,
    /// True if the provider had streamed part of the reply.
    pub has_partial_reply: bool,
    /// True if `isRetryableAssistantError` classifies the error as transient.
    pub is_retryable: bool,
    /// True if `isContextOverflow` classifies the request as too large.
    pub is_overflow: bool,
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum FoldFailureAction {
    Commit,
    /// The outcome is inconclusive, so the next request may attempt the batch again.
    Discard,
    /// Store `record` and resend the request without the batch.
    Rollback {
        record: FoldRecord,
    },
}
