//! The contents of the model's context.
//!
//! A [`branch::Branch`] holds the session's active branch as outlines: sizes and names, not text. Its
//! [`projection::Projection`] is the part that the next request contains. A [`BranchCache`] keeps that part between
//! calls, so that the adapter sends each entry once. [`visibility`] tells which lines of a file are in that part.

pub mod activity;
pub mod branch;
pub mod cache;
pub mod cache_observations;
pub mod fold_history;
pub mod fold_record;
pub mod folded_block;
pub mod log_search;
pub mod outline;
pub mod projection;
pub mod tokens;
pub mod visibility;

pub use cache::BranchCache;
