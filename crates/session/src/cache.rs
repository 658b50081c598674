//! Keeps the branch between calls and updates it incrementally.

use std::path::Path;

use crate::outline::{BranchUpdate, EntryOutline};
use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::branch::Branch;
use crate::projection::Projection;

/// Provides the entries of the active branch.
pub trait EntrySource {
    fn cwd(&self) -> &Path;

    /// Fetches the entries after `known_id`, or all entries if it is `None` or not on the branch.
    fn fetch_entries(&self, known_id: Option<String>) -> Result<BranchUpdate>;
}

/// The entries that are still in the model's context.
#[derive(Default)]
pub struct BranchCache(Mutex<Branch>);

impl BranchCache {
    /// Updates and locks the branch. `offered` is an entry id and the entries after it, which can save a fetch.
    pub fn sync(
        &self,
        source: &impl EntrySource,
        offered: Option<(String, Vec<EntryOutline>)>,
    ) -> Result<MutexGuard<'_, Branch>> {
        let mut branch = self.0.lock();
        let update = match offered {
            Some((since, entries)) if branch.leaf.as_ref() == Some(&since) => {
                BranchUpdate { is_incremental: true, entries }
            }
            _ => source.fetch_entries(branch.leaf.clone())?,
        };
        apply_update(&mut branch, source.cwd(), update);
        if branch.needs_full_reload {
            *branch = fetch_full_branch(source)?;
        }
        evict_hidden_entries(&mut branch);
        Ok(branch)
    }
}

/// Evicts entries that no later fold can depend on, which bounds memory by the context window.
pub fn evict_hidden_entries(branch: &mut Branch) {
    let projection = Projection::new(branch);
    let indices =
        projection.messages().chain(projection.orphans.iter().copied()).map(|message| message.index).collect();
    branch.retain_entries(indices);
}

/// Fetches every entry, bypassing the cache.
pub fn fetch_full_branch(source: &impl EntrySource) -> Result<Branch> {
    let mut branch = Branch::default();
    apply_update(&mut branch, source.cwd(), source.fetch_entries(None)?);
    Ok(branch)
}

fn apply_update(branch: &mut Branch, cwd: &Path, BranchUpdate { is_incremental, entries }: BranchUpdate) {
    if !is_incremental {
        *branch = Branch::default();
    }
    cwd.clone_into(&mut branch.cwd);
    entries.into_iter().for_each(|entry| branch.push(entry));
    // A full reload of a complete branch would return the same entries.
    branch.needs_full_reload &= is_incremental;
}
