//! Curated `read`, `bash` and `grep`, the `expand` tool, the write guard and the usage log.
//!
//! The host executes each tool and passes the [`BaselineResult`] to [`CurationManager::curate_result`], which may
//! replace it with an excerpt, optionally reranked by a curator model. Every call is recorded in the usage log, which
//! [`Stats`] aggregates.

mod command_line;
mod curator;
mod definitions;
mod directory;
mod events;
mod expand;
mod folded_search;
mod guard;
mod manager;
mod picker;
mod powershell;
mod search_root;
mod settings;
mod stats;
#[cfg(test)]
mod tests;
mod tool_result;
mod usage_log;

pub use command_line::{capture_output, explain_curation, open_input, spool_input};
pub use curator::CURATOR_MODES;
pub use definitions::{CURATOR_MODEL_COMMAND, STATS_COMMAND, define_curation_feature, define_expand_feature};
pub use events::{BaselineResult, CuratedResult, PendingToolCall};
pub use expand::{ExpandArguments, read_output, release_temporary_outputs};
pub use folded_search::search_folded_calls;
pub use guard::{ATTACHMENT_HEADER, FailedEdit};
pub use manager::CurationManager;
pub use picker::{describe_curator, select_curator_model};
pub use settings::{CurationSettings, CuratorSettings};
pub use stats::Stats;
pub use usage_log::UsageRecord;
