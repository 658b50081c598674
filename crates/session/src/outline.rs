//! Outlines of session entries: their sizes and names without their text.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::fold_record::FoldRecord;

/// Requests the entries after the entry with the id `known_id`.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ReadBranch {
    pub known_id: Option<String>,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BranchUpdate {
    /// False if the known entry is not on the branch. `entries` is then the entire branch.
    pub is_incremental: bool,
    pub entries: Vec<EntryOutline>,
}

/// A session entry without its text.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct EntryOutline {
    pub id: String,
    /// Unix time of the entry.
    pub timestamp_ms: i64,
    pub shape: EntryShape,
}

#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum EntryShape {
    /// Any message that is sent in the user role.
    Prompt {
        blocks: Vec<BlockOutline>,
        author: PromptAuthor,
    },
    Reply(ReplyOutline),
    Result(ResultOutline),
    /// A `context_edit`. `blocks` is `None` if the target is omitted from requests.
    Edit {
        target: String,
        blocks: Option<Vec<BlockOutline>>,
        first_block_text: String,
    },
    Compaction {
        first_kept_id: String,
        char_count: usize,
    },
    /// The system prompt or the tool list changed.
    ConfigChange {
        change: ConfigChangeKind,
    },
    CacheWarmed,
    Anchor {
        anchor: Anchor,
    },
    Fold {
        record: FoldRecord,
    },
    /// The user pinned or unpinned the result entry `target`.
    Pin {
        target: String,
        is_pinned: bool,
    },
    Other,
}

/// A provider that can append one kind of change to a request can also append the kinds before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ConfigChangeKind {
    Prompt,
    ToolAddition,
    /// Includes a redefinition.
    ToolRemoval,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum PromptAuthor {
    User,
    Extension,
    Pivot,
    /// A branch summary or a `!` command. Pi does not allow edits of these entries.
    Pi,
}

#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ReplyOutline {
    pub blocks: Vec<BlockOutline>,
    /// `provider/id`.
    pub model: String,
    pub api: String,
    /// True for an error or an abort. Pi omits such a reply from later requests.
    pub has_failed: bool,
    /// Tokens of the request and the reply, as reported by the provider.
    pub token_count: usize,
    /// Request tokens that were neither read from the cache nor written to it.
    pub input_tokens: usize,
    pub cache_read_tokens: usize,
    pub cache_write_tokens: usize,
    /// True if the provider discarded earlier reasoning items because the request prefix had changed.
    pub has_dropped_reasoning: bool,
}

#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ResultOutline {
    pub blocks: Vec<BlockOutline>,
    pub call_id: String,
    pub is_error: bool,
    /// The end of an error's text, which contains a command's exit code. Empty on success.
    pub error_suffix: String,
    pub anchor: Option<Anchor>,
    /// Tool calls nested in a script.
    pub nested: Vec<CallOutline>,
    /// True if the adapter stored the `threshUserInput` mark in the result.
    pub has_user_input_mark: bool,
    /// The top-level keys of the result's `details`.
    pub detail_keys: Vec<String>,
    /// The start of the description of the called tool and of each nested one, if it is installed.
    pub tool_descriptions: Vec<String>,
    /// The start of the error's text if the tool did not run, for which Pi stores empty `details` and no duration.
    pub rejection_prefix: Option<String>,
    /// True if a nested call or a subagent run did not succeed, or was not recorded.
    pub has_failed_subcall: bool,
}

impl ResultOutline {
    /// Returns true if the result is an excerpt, or if Pi truncated it.
    pub fn is_partial(&self) -> bool {
        self.detail_keys.iter().any(|key| key == "thresh" || key == "truncation")
    }
}

#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum BlockOutline {
    Text { char_count: usize },
    Thinking { char_count: usize, is_signed: bool },
    Image,
    Call(CallOutline),
}

#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CallOutline {
    pub id: String,
    pub tool: String,
    pub char_count: usize,
    /// The scalar arguments. Long strings are truncated.
    #[ts(type = "Record<string, unknown>")]
    pub args: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
pub struct Anchor {
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "summary")]
    pub summary: String,
}
