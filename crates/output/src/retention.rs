//! Deletes saved outputs, subagent runs and review diffs: the expired ones automatically, and all of them on request.

use std::fs::TryLockError;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use thresh_os::files::get_age;
use thresh_text::format::pluralize;

use crate::blob_store::{BlobStore, Limits, RemovalTotals, list_names, remove_if_present};
use crate::temporary;

/// The directory, beside the saved outputs, that has one directory for each subagent run.
pub const RUNS_DIRECTORY: &str = "runs-v1";
/// The file that is locked while a run is active.
pub const RUN_LOCK_FILE: &str = "lock";

const SECONDS_PER_DAY: u64 = 24 * 3600;
const MAX_SNAPSHOT_AGE: Duration = Duration::from_secs(14 * SECONDS_PER_DAY);

/// Deletes every saved output and review diff, and returns a report of their count and size.
pub fn purge(agent_dir: &Path) -> Result<String> {
    let mut totals = RemovalTotals::default();
    let result = remove_older_than(agent_dir, Duration::ZERO, &mut totals);
    let size = match totals.byte_count as f64 {
        bytes @ 1e6.. => format!("{:.1} MB", bytes / 1e6),
        bytes @ 1e3.. => format!("{:.1} KB", bytes / 1e3),
        _ => pluralize(totals.byte_count, "byte"),
    };
    let report = format!("Deleted {} ({size})", pluralize(totals.output_count, "saved output"));
    result.with_context(|| format!("{report}, but the purge is incomplete"))?;
    Ok(format!("{report}."))
}

/// Deletes the outputs that are older than `max_days`, and abandoned temporary directories.
pub fn remove_expired(agent_dir: &Path, max_days: u64) -> Result<()> {
    temporary::remove_abandoned(agent_dir);
    remove_older_than(agent_dir, convert_days(max_days), &mut RemovalTotals::default())
}

pub(crate) fn convert_days(day_count: u64) -> Duration {
    Duration::from_secs(day_count.saturating_mul(SECONDS_PER_DAY))
}

pub(crate) fn get_persistent_directory(agent_dir: &Path) -> PathBuf {
    agent_dir.join("thresh").join("originals")
}

/// Continues after a failure, and returns the first one.
fn remove_older_than(agent_dir: &Path, max_age: Duration, totals: &mut RemovalTotals) -> Result<()> {
    let describe = |directory: &Path| format!("cannot delete from {}", directory.display());
    let snapshots = agent_dir.join("thresh").join("snapshots-v1");
    let mut result = remove_snapshot_files(&snapshots, max_age, totals).with_context(|| describe(&snapshots));
    let mut directories: Vec<PathBuf> = vec![get_persistent_directory(agent_dir)];
    let parent = temporary::get_parent_directory(agent_dir);
    result = result.and(list_names(&parent).with_context(|| describe(&parent)).map(|names| {
        directories.extend(names.iter().map(|name| parent.join(name)).filter(|path| path.is_dir()));
    }));
    for directory in directories {
        let store = BlobStore::new(directory.clone(), Limits { max_bytes: u64::MAX, max_age });
        result = result.and(store.remove_expired(totals).with_context(|| describe(&directory)));
        let runs = directory.join(RUNS_DIRECTORY);
        result = result.and(remove_runs(&runs, max_age, totals).with_context(|| describe(&runs)));
    }
    result
}

/// Removes the inactive runs that have not changed for `max_age`. They add to the size, and not to the output count.
fn remove_runs(directory: &Path, max_age: Duration, totals: &mut RemovalTotals) -> io::Result<()> {
    for path in list_names(directory)?.iter().map(|name| directory.join(name)) {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let lock = std::fs::File::open(path.join(RUN_LOCK_FILE));
        let is_active = || lock.as_ref().is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)));
        if metadata.is_dir() && get_age(&metadata) >= max_age && !is_active() {
            let files = std::fs::read_dir(&path)?.flatten().filter_map(|entry| entry.metadata().ok());
            totals.byte_count += files.filter(|file| file.is_file()).map(|file| file.len()).sum::<u64>();
            std::fs::remove_dir_all(&path)?;
        }
    }
    Ok(())
}

/// Removes review diffs of at least `max_diff_age`. A paused workflow needs the other files to resume, so they are
/// removed only at [`MAX_SNAPSHOT_AGE`].
fn remove_snapshot_files(directory: &Path, max_diff_age: Duration, totals: &mut RemovalTotals) -> io::Result<()> {
    for name in list_names(directory)? {
        let path = directory.join(&name);
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let is_diff = name.starts_with("change-") && name.ends_with(".diff");
        if metadata.is_dir() {
            remove_snapshot_files(&path, max_diff_age, totals)?;
        } else if get_age(&metadata) >= MAX_SNAPSHOT_AGE || is_diff && get_age(&metadata) >= max_diff_age {
            remove_if_present(&path)?;
            if is_diff {
                totals.add_output(metadata.len());
            }
        }
    }
    Ok(())
}
