//! Tests of the document parser and the selector, through rendered excerpts.

mod common;
mod logs;
mod paging;
mod properties;
mod snapshots;
mod texts;
