//! Lists, applies and removes the worktrees of runs.

use std::fs::{File, TryLockError};

use anyhow::{Result, bail, ensure};
use thresh_git::{ApplyOutcome, Worktree};
use thresh_host::Call;

use crate::store::is_run_id;
use crate::workspace::{format_paths, get_worktrees_directory};

pub(crate) fn open_worktree(call: &Call, id: &str) -> Result<Worktree> {
    let directory = get_worktrees_directory(call).join(id);
    ensure!(is_run_id(id) && Worktree::exists(&directory), "{id} has no worktree, or it was applied or discarded");
    Worktree::open(directory, &call.cancellation)
}

/// Returns the id and the worktree of every session.
pub(crate) fn list_worktrees(call: &Call) -> Vec<(String, Worktree)> {
    let entries = std::fs::read_dir(get_worktrees_directory(call)).into_iter().flatten().flatten();
    let mut ids: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    ids.sort();
    ids.into_iter().filter_map(|id| open_worktree(call, &id).ok().map(|worktree| (id, worktree))).collect()
}

fn lock_worktree(call: &Call, id: &str) -> Result<(Worktree, File)> {
    let lock = open_worktree(call, id)?.open_lock_file()?;
    let is_in_use = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
    ensure!(!is_in_use, "a run is working in the worktree {id}; wait for it or stop it");
    Ok((open_worktree(call, id)?, lock))
}

pub(crate) fn apply_worktree(call: &Call, id: &str) -> Result<String> {
    let (mut worktree, _lock) = lock_worktree(call, id)?;
    let (root, origin) = (worktree.root(), worktree.origin().to_owned());
    match worktree.apply()? {
        ApplyOutcome::Applied { changed_paths, ignored_paths } => {
            let paths = if changed_paths.is_empty() { "no changes".into() } else { format_paths(&changed_paths) };
            let summary = format!("Applied to {}: {paths}.", origin.display());
            if !ignored_paths.is_empty() {
                let (root, paths) = (root.display(), format_paths(&ignored_paths));
                return Ok(format!("{summary} {root} is kept until discard, because it has ignored files: {paths}"));
            }
            Ok(match worktree.remove() {
                Ok(()) => format!("{summary} The worktree is removed."),
                Err(error) => format!("{summary} {error:#}"),
            })
        }
        ApplyOutcome::Conflicted { marked_paths, unmergeable_paths } => {
            let groups = [
                ("Both versions are between conflict markers in the worktree", marked_paths),
                ("Cannot be merged, so make both sides equal", unmergeable_paths),
            ];
            let groups = groups.iter().filter(|(_, paths)| !paths.is_empty());
            let lines: String = groups.map(|(label, paths)| format!("\n{label}: {}", format_paths(paths))).collect();
            bail!(
                "nothing was applied, because of conflicts.{lines}\nResolve them in {}, or send the run a message \
                 to do so, then apply again.",
                root.display()
            )
        }
    }
}

pub(crate) fn discard_worktree(call: &Call, id: &str) -> Result<String> {
    let (worktree, _lock) = lock_worktree(call, id)?;
    worktree.remove()?;
    Ok(format!("Discarded the worktree {id}."))
}
