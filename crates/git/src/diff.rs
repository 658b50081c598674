//! The difference between two snapshots, without credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use thresh_secrets::is_secret_file;

use crate::content::{MAX_FILE_BYTES, is_binary, redact_content};
use crate::listing::{find_changed_paths, load_listing};
use crate::repository::{Entry, GITLINK_MODE, LIMITS, Repository, parse_fields, split_records};
use crate::snapshot::Snapshot;
use crate::store::SnapshotStore;

/// Files past this total, which counts both versions, are named and not shown.
const MAX_TOTAL_BYTES: u64 = LIMITS.max_output_bytes as u64 / 2;

#[derive(Debug, Default)]
pub struct Diff {
    /// Every path that changed, whether or not `patch` shows it.
    pub changed_paths: BTreeSet<String>,
    /// A diffstat and a unified diff with redacted secret values. It is empty if no text differs.
    pub patch: String,
    /// Added or modified files that are secret, binary, oversized or unavailable, and therefore not in `patch`.
    pub withheld_paths: BTreeSet<String>,
    /// Deleted files that are not in `patch`.
    pub withheld_deletions: BTreeSet<String>,
    /// Changed files in which `patch` does not show a change to a secret value.
    pub redacted_paths: BTreeSet<String>,
    /// Why only sizes and modification times were compared.
    pub git_error: Option<String>,
    /// The paths that could not be compared, each with the cause.
    pub errors: BTreeSet<String>,
    /// Whether `patch` may include uncommitted changes in nested repositories that precede the baseline.
    pub may_include_earlier_work: bool,
}

/// The old and the new version of one path. `None` means that the path is absent.
type FileChange = [Option<Entry>; 2];

impl SnapshotStore {
    /// Compares `baseline` with the present state of the working tree that contains `directory`.
    pub fn compute_diff(&self, baseline: &Snapshot, directory: &Path) -> Result<Diff> {
        let current = self.recapture(baseline, directory)?;
        let [old_listing, new_listing] = [baseline, &current].map(|side| load_listing(self, side.listing.as_deref()));
        let (old_listing, new_listing) = (old_listing?, new_listing?);
        let mut diff = Diff {
            withheld_paths: find_changed_paths(&baseline.withheld, &current.withheld).collect(),
            redacted_paths: find_changed_paths(&baseline.redacted, &current.redacted).collect(),
            git_error: baseline.git_error.clone(),
            errors: baseline.errors.iter().chain(&current.errors).cloned().collect(),
            may_include_earlier_work: baseline.root.is_none() && !current.object_directories.is_empty(),
            ..Diff::default()
        };
        for path in find_changed_paths(&old_listing, &new_listing) {
            let is_present = new_listing.contains_key(&path);
            if is_present { &mut diff.withheld_paths } else { &mut diff.withheld_deletions }.insert(path);
        }
        if baseline.tree != current.tree {
            let mut repository = Repository::discover(self, current.root.as_deref().unwrap_or(directory))?;
            let nested: BTreeSet<_> = baseline.object_directories.iter().chain(&current.object_directories).collect();
            repository.object_directories.extend(nested.into_iter().filter(|path| path.exists()).cloned());
            diff.add_patch(&repository, list_changes_across_gitlinks(&repository, &baseline.tree, &current.tree)?)?;
        }
        let named_paths = [&diff.withheld_paths, &diff.withheld_deletions, &diff.redacted_paths];
        diff.changed_paths.extend(named_paths.into_iter().flatten().cloned());
        Ok(diff)
    }
}

impl Diff {
    /// Redacts whole files before comparing them, because a hunk lacks the context that identifies a secret.
    fn add_patch(&mut self, repository: &Repository, changes: Vec<FileChange>) -> Result<()> {
        let blobs = read_blobs(repository, &changes)?;
        let is_text = |entry: &Entry| {
            let has_text = blobs.get(&entry.object_id).is_some_and(|content| !is_binary(content));
            entry.mode == GITLINK_MODE || has_text && !is_secret_file(&entry.path.to_string())
        };
        let mut sides = [Vec::new(), Vec::new()];
        for change in changes {
            let path = change.iter().flatten().next().context("git listed a change without a file")?.path.to_string();
            if change[1].is_none() && repository.root.join(&path).is_file() {
                self.errors.insert(format!("{path}: it exists, but git no longer lists it"));
                continue;
            }
            self.changed_paths.insert(path.clone());
            if !change.iter().flatten().all(is_text) {
                if change[1].is_some() { &mut self.withheld_paths } else { &mut self.withheld_deletions }.insert(path);
                continue;
            }
            for (side, entry) in sides.iter_mut().zip(change) {
                let Some(mut entry) = entry else { continue };
                if let Some(redacted) = blobs.get(&entry.object_id).and_then(|content| redact_content(content)) {
                    entry.object_id =
                        repository.run_for_text(&["hash-object", "-w", "--stdin"], redacted.as_bytes())?;
                    self.redacted_paths.insert(path.clone());
                }
                side.push(entry);
            }
        }
        let (old_tree, new_tree) = (repository.build_tree(&sides[0])?, repository.build_tree(&sides[1])?);
        let args = ["diff-tree", "-r", "-M", "--text", "--patch-with-stat", "--stat=160,120,200", &old_tree, &new_tree];
        self.patch = repository.run_for_text(&args, b"")?;
        Ok(())
    }
}

fn list_changes(repository: &Repository, old_tree: &str, new_tree: &str) -> Result<Vec<FileChange>> {
    let args = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old_tree, new_tree];
    let output = repository.run(&args, b"")?;
    let records: Vec<&[u8]> = split_records(&output).collect();
    let parse = |[fields, path]: &[&[u8]; 2]| {
        let [old_mode, new_mode, old_id, new_id, _status] = parse_fields(&fields[1..])?;
        Ok([(old_mode, old_id), (new_mode, new_id)]
            .map(|(mode, object_id)| (mode != "000000").then(|| Entry { mode, object_id, path: (*path).into() })))
    };
    records.as_chunks().0.iter().map(parse).collect()
}

/// Replaces each changed gitlink of `old_tree` with the files of its commit, where that is available. Otherwise every
/// file of a submodule that was initialized in between would count as new.
fn list_changes_across_gitlinks(repository: &Repository, old_tree: &str, new_tree: &str) -> Result<Vec<FileChange>> {
    let mut old_tree = old_tree.to_owned();
    loop {
        let changes = list_changes(repository, &old_tree, new_tree)?;
        let mut entries = Vec::new();
        for change in &changes {
            if let [Some(gitlink), None] = change
                && gitlink.mode == GITLINK_MODE
                && let Ok(files) = repository.list_tree(&gitlink.object_id)
            {
                entries.push(gitlink.to_removal());
                entries.extend(files.into_iter().map(|entry| entry.with_prefix(&gitlink.path)));
            }
        }
        if entries.is_empty() {
            return Ok(changes);
        }
        old_tree = repository.build_tree(&[repository.list_tree(&old_tree)?, entries].concat())?;
    }
}

/// Returns the content of the blobs of `changes` by object id, except missing ones and those past a size limit.
fn read_blobs(repository: &Repository, changes: &[FileChange]) -> Result<BTreeMap<String, Vec<u8>>> {
    let object_ids: BTreeSet<&str> = changes.iter().flatten().flatten().map(|entry| &*entry.object_id).collect();
    let input: String = object_ids.into_iter().map(|object_id| format!("{object_id}\n")).collect();
    let mut blobs = Vec::new();
    for line in repository.run(&["cat-file", "--batch-check"], input.as_bytes())?.lines() {
        if let Ok([object_id, kind, size]) = parse_fields(line)
            && kind == "blob"
        {
            blobs.push((size.parse::<u64>()?, object_id));
        }
    }
    blobs.sort();
    let mut total_bytes = 0;
    blobs.retain(|(size, _)| {
        total_bytes += size;
        *size <= MAX_FILE_BYTES && total_bytes <= MAX_TOTAL_BYTES
    });
    let input: String = blobs.iter().map(|(_, object_id)| format!("{object_id}\n")).collect();
    let output = repository.run(&["cat-file", "--batch"], input.as_bytes())?;
    let mut remaining = output.as_slice();
    let mut contents = BTreeMap::new();
    for (size, object_id) in blobs {
        let (_header, body) = remaining.split_once_str("\n").unwrap_or_default();
        ensure!(body.len() as u64 > size, "git cat-file truncated object {object_id}");
        contents.insert(object_id, body[..size as usize].to_vec());
        remaining = &body[size as usize + 1..];
    }
    Ok(contents)
}
