//! Snapshots of a working tree, and the difference between two of them.
//!
//! A [`SnapshotStore`] captures a [`Snapshot`] and computes a [`Diff`]. It writes nothing into the user's repositories,
//! and no credential into its own directory. A [`Worktree`] is an isolated copy of a working tree.

mod content;
mod diff;
mod listing;
mod repository;
mod snapshot;
mod store;
mod worktree;

pub use diff::Diff;
pub use snapshot::Snapshot;
pub use store::SnapshotStore;
pub use worktree::{ApplyOutcome, Worktree};
