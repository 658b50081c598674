//! Selects the lines of a document that answer a query. It has no knowledge of Pi, tool syntax or output formats.
//!
//! [`select`] takes a document, a [`Query`] and the [`Baseline`] that an excerpt would replace. It returns a
//! [`SkipReason`], or a [`SelectionResult`], which lists the selected lines and notes and can build a [`RerankPrompt`]
//! for a curator model.
//!
//! `ranking` assigns each passage the probability that it is needed, by a fitted network (`model`) over named
//! `features`. `gate` estimates the probability of a miss for excerpts of increasing size, and chooses the one with the
//! lowest expected cost, or none.

mod constraints;
mod definitions;
mod features;
mod gate;
mod hints;
mod intent;
mod invariants;
mod item;
mod log;
mod model;
mod notes;
mod prefilter;
mod query;
mod ranking;
mod relevance;
mod rerank;
mod result;
mod scorer;
mod selection;
#[doc(hidden)]
pub mod training_api;
mod tuning;

pub use hints::{OutputHints, OutputKind};
pub use item::ExcerptItem;
pub use prefilter::{FilteredDocument, load_document};
pub use query::{Baseline, Query, SkipReason};
pub use rerank::RerankPrompt;
pub use result::{SelectionResult, select};
pub use scorer::{PassageScorer, ScoredPassage, WeightedTerm};
pub use tuning::{Observer, Tuning};
