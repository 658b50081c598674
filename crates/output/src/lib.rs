//! Redacts, saves, selects, paginates and renders tool output.
//!
//! An [`OutputStore`] saves a text, renders the part of it that an intent needs, and reopens it as a [`StoredOutput`]
//! for `expand`. Nothing is omitted from a text that was not saved. Only a [`RedactedSource`] can be saved, so no
//! caller can store a recognized secret. The host supplies directories and limits in a [`StoreConfig`].

mod baseline;
mod binary;
mod blob_store;
mod excerpt;
mod paging;
mod pattern_search;
mod policy;
mod prefix;
mod preview;
mod redacted;
mod request;
pub mod retention;
mod selection;
mod store;
mod stored_output;
mod temporary;

pub use baseline::{BaselineOutput, SizeLimits, truncate_output};
pub use excerpt::Excerpt;
pub use paging::{LinesError, read_lines, read_page};
pub use pattern_search::compile_pattern;
pub use policy::{apply_policy, is_exempt_source, is_secret_source};
pub use prefix::truncate_to_tokens;
pub use preview::select_preview;
pub use redacted::RedactedSource;
pub use request::{Request, derive_hints};
pub use selection::{Curation, SelectedExcerpt, curate, curate_with_tuning};
pub use store::{OutputStore, RenderedOutput, SavedPart, StoreConfig};
pub use stored_output::{ExpandRequest, OutputMetadata, StoredOutput};
pub use temporary::{keep_temporary, register_temporary_directory, remove_temporary};
pub use thresh_document::{LineNumbering, Origin, Position, ReadOptions, Source, parse_hit_path};
pub use thresh_selector::{OutputHints, OutputKind, PassageScorer, RerankPrompt, SkipReason};
