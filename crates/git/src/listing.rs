//! The size and modification time of files, for directories that git cannot read.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use ignore::WalkBuilder;

use crate::store::SnapshotStore;

const MAX_ENTRY_COUNT: usize = 50_000;

/// The result of [`format_stamp`] for each path.
pub(crate) type Stamps = BTreeMap<String, String>;

/// Returns the size and the modification time. A content hash would let a weak password be guessed offline.
pub(crate) fn format_stamp(metadata: &Metadata) -> String {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    format!("{} {}", metadata.len(), modified.as_nanos())
}

pub(crate) fn find_changed_paths<'a>(before: &'a Stamps, after: &'a Stamps) -> impl Iterator<Item = String> + 'a {
    before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).cloned()
}

/// Lists the files below `directory` that no `.gitignore` in it excludes, with `prefix` before each path.
/// Directories that cannot be read are added to `errors`.
pub(crate) fn list_files(
    store: &SnapshotStore,
    directory: &Path,
    prefix: &str,
    errors: &mut Vec<String>,
) -> Result<Stamps> {
    let mut builder = WalkBuilder::new(directory);
    builder.standard_filters(false).git_ignore(true).require_git(false);
    let mut stamps = Stamps::new();
    for (index, entry) in builder.filter_entry(|entry| entry.file_name() != ".git").build().enumerate() {
        store.cancellation.check()?;
        ensure!(index < MAX_ENTRY_COUNT, "the directory has more than {MAX_ENTRY_COUNT} entries");
        match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok((metadata, entry)) if !metadata.is_dir() && !store.is_excluded(entry.path()) => {
                let path = entry.path().strip_prefix(directory)?;
                stamps.insert(format!("{prefix}{}", path.display()), format_stamp(&metadata));
            }
            Ok(_) => {}
            Err(error) => errors.push(error.to_string()),
        }
    }
    Ok(stamps)
}

/// Saves `stamps`, which are too many for a session entry, and returns the file name.
pub(crate) fn save_listing(store: &SnapshotStore, stamps: &Stamps) -> Result<Option<String>> {
    if stamps.is_empty() {
        return Ok(None);
    }
    let path = store.save_file("listing-", ".json", &serde_json::to_vec(stamps)?)?;
    Ok(path.file_name().map(|name| name.to_string_lossy().into_owned()))
}

pub(crate) fn load_listing(store: &SnapshotStore, file_name: Option<&str>) -> Result<Stamps> {
    let Some(file_name) = file_name else { return Ok(Stamps::new()) };
    let json = std::fs::read(store.directory.join(file_name)).with_context(|| format!("cannot read {file_name}"))?;
    Ok(serde_json::from_slice(&json)?)
}
