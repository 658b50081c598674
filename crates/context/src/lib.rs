//! Anchors, folding, cache markers and the `/context` report.
//!
//! Before each request, [`ContextManager::plan_request`] decides from the model's cache policy whether to fold, and
//! returns the edits as a [`FoldBatch`]. The adapter applies them to that request and then stores them as Pi's own
//! `context_edit` entries, so this crate holds no persistent state. The branch model is in [`thresh_session`].

mod anchors;
mod browser;
mod cache_policy;
mod changed_files;
mod command_summary;
mod compaction;
mod docs;
mod edits;
mod environment;
mod expansion;
mod feature;
mod folded_line;
mod manager;
mod markers;
mod net_savings;
mod pivot;
mod plan;
mod planner;
mod recall;
mod report;
mod reuse;
mod savings;
mod settings;
pub mod simulation;
#[cfg(test)]
mod tests;
mod user_input;

pub use browser::{BrowserItem, list_browser_items};
pub use cache_policy::ModelTraits;
pub use compaction::CompactionAdvice;
pub use docs::{DocsRequest, RestoredDocs};
pub use environment::{CacheLifetime, list_variable_problems};
pub use expansion::read_folded_history;
pub use feature::describe_feature;
pub use manager::*;
pub use markers::MarkerSlot;
pub use net_savings::{SavingsRequest, describe_savings};
pub use pivot::{PivotRequest, PivotTarget};
pub use plan::{FoldBatch, RequestPlan};
pub use report::ContextInventory;
pub use settings::ContextSettings;
pub use user_input::is_question_description;
