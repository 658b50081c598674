//! The directory in which a run works, and the report of its changes.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use thresh_git::{Diff, Snapshot, SnapshotStore, Worktree};
use thresh_host::Call;
use thresh_output::{Origin, OutputStore};

use crate::job::Job;

const MAX_LISTED_PATHS: usize = 30;

pub(crate) enum Workspace {
    /// The user's directory. There is no baseline if the agent cannot write or the snapshot failed.
    Shared(Option<(SnapshotStore, Snapshot)>),
    Isolated {
        worktree: Worktree,
        _shared_lock: File,
    },
}

#[derive(Default)]
pub(crate) struct ChangeReport {
    pub text: Option<String>,
    pub diff_id: Option<String>,
    /// True if the changes are in a worktree.
    pub awaits_apply: bool,
}

pub(crate) fn get_worktrees_directory(call: &Call) -> PathBuf {
    call.session.agent_dir.join("thresh").join("worktrees-v1")
}

impl Workspace {
    pub(crate) fn capture_shared(call: &Call, job: &Job) -> Self {
        let agent_directory = &call.session.agent_dir;
        let capture_baseline = || {
            let mut excluded_paths = vec![agent_directory.join("sessions"), agent_directory.join("thresh")];
            excluded_paths.extend(call.session.file.clone());
            let directory = call.open_output_store().ok().filter(|_| call.session.file.is_none()).map_or_else(
                || agent_directory.join("thresh").join("snapshots-v1"),
                |outputs| outputs.path(thresh_output::retention::RUNS_DIRECTORY).join("snapshots"),
            );
            let store = SnapshotStore::open(directory, &excluded_paths, &thresh_os::CancellationToken::new()).ok()?;
            let baseline = store.capture(&job.cwd).ok()?;
            Some((store, baseline))
        };
        Self::Shared(job.can_modify_files().then(capture_baseline).flatten())
    }

    /// Opens or creates the worktree `id`, and moves `job` into it.
    pub(crate) fn enter_worktree(call: &Call, id: &str, job: &mut Job) -> Result<Self> {
        let directory = get_worktrees_directory(call).join(id);
        if !Worktree::exists(&directory) {
            Worktree::create(directory.clone(), &job.cwd, &call.session.cwd.join(".pi"), &call.cancellation)?;
        }
        // A stopped run still reports its changes, so the run's token does not apply.
        let worktree = Worktree::open(directory, &thresh_os::CancellationToken::new())?;
        let lock = worktree.open_lock_file()?;
        let is_locked = matches!(lock.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock));
        ensure!(!is_locked, "the worktree {id} is being applied or removed");
        job.agent.prompt += &format!(
            "\n\nYou work in {}, an isolated copy of {} without its ignored files. Change files only in the copy, \
             also where the task names the original's paths.",
            worktree.root().display(),
            worktree.origin().display()
        );
        let cwd = worktree.map_directory(&job.cwd)?;
        job.original_cwd = Some(std::mem::replace(&mut job.cwd, cwd));
        Ok(Self::Isolated { worktree, _shared_lock: lock })
    }

    pub(crate) fn report_changes(&self, cwd: &Path, outputs: Option<&OutputStore>) -> ChangeReport {
        let (diff, heading, hint) = match self {
            Self::Shared(None) => return ChangeReport::default(),
            Self::Shared(Some((store, baseline))) => {
                (store.compute_diff(baseline, cwd), "Changed in the shared directory during the run".into(), "")
            }
            Self::Isolated { worktree, .. } => (
                worktree.compute_diff(),
                format!("Changed in the worktree {}", worktree.root().display()),
                "\nNot applied yet: use action apply or discard.",
            ),
        };
        let awaits_apply = !hint.is_empty() && !diff.as_ref().is_ok_and(|diff| diff.changed_paths.is_empty());
        let (text, diff_id) = match diff {
            Err(error) => (Some(format!("The changed files are unknown: {error:#}{hint}")), None),
            Ok(Diff { changed_paths, .. }) if changed_paths.is_empty() => {
                ((!hint.is_empty()).then(|| format!("{heading}: nothing")), None)
            }
            Ok(diff) => {
                let diff_id =
                    outputs.and_then(|outputs| outputs.save(format_diff(&diff).as_bytes(), Origin::File).ok());
                let reference = diff_id.as_ref().map(|id| format!(" [diff: expand id={id}]")).unwrap_or_default();
                let paths = format_paths(&Vec::from_iter(diff.changed_paths));
                (Some(format!("{heading}: {paths}{reference}{hint}")), diff_id)
            }
        };
        ChangeReport { text, diff_id, awaits_apply }
    }
}

/// Returns the patch, and the changed paths that it does not show.
pub(crate) fn format_diff(diff: &Diff) -> String {
    let withheld = diff.withheld_paths.iter().map(|path| format!("Changed, content not shown: {path}\n"));
    let deleted = diff.withheld_deletions.iter().map(|path| format!("Deleted, content not shown: {path}\n"));
    let errors = diff.errors.iter().map(|error| format!("Not compared: {error}\n"));
    withheld.chain(deleted).chain(errors).chain([diff.patch.clone()]).collect()
}

pub(crate) fn format_paths(paths: &[String]) -> String {
    let listed = paths[..paths.len().min(MAX_LISTED_PATHS)].join(", ");
    match paths.len().saturating_sub(MAX_LISTED_PATHS) {
        0 => listed,
        omitted_count => format!("{listed} and {omitted_count} more"),
    }
}
