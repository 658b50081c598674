//! The state of a working tree, including its submodules and nested repositories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use thresh_secrets::is_secret_file;

use crate::content::{MAX_FILE_BYTES, is_binary, redact_content};
use crate::listing::{Stamps, format_stamp, list_files, save_listing};
use crate::repository::{Entry, GITLINK_MODE, Repository, split_records};
use crate::store::SnapshotStore;

const MAX_NESTING_DEPTH: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// A git tree in which nested repositories are plain directories, or an empty string if git was not used.
    /// It has the `withheld` files as the index has them, if at all.
    #[serde(rename = "tree")]
    pub(crate) tree: String,
    /// Changed and untracked files that are not copied: secret, oversized and unreadable ones.
    #[serde(rename = "withheld")]
    pub(crate) withheld: Stamps,
    /// Files whose copy in `tree` has redacted values.
    #[serde(rename = "redacted", default, skip_serializing_if = "Stamps::is_empty")]
    pub(crate) redacted: Stamps,
    /// The directory that paths are relative to. Snapshots without it have gitlinks for nested repositories.
    #[serde(rename = "root", default, skip_serializing_if = "Option::is_none")]
    pub(crate) root: Option<PathBuf>,
    /// The object directories of the nested repositories.
    #[serde(rename = "objectDirectories", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) object_directories: Vec<PathBuf>,
    /// The name of the store's file that lists the files which git could not read.
    #[serde(rename = "listing", default, skip_serializing_if = "Option::is_none")]
    pub(crate) listing: Option<String>,
    /// Why git was not used.
    #[serde(rename = "gitError", default, skip_serializing_if = "Option::is_none")]
    pub(crate) git_error: Option<String>,
    /// The directories whose state is unknown, each with the cause.
    #[serde(rename = "errors", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) errors: Vec<String>,
}

impl SnapshotStore {
    /// Captures the repository that contains `directory`. If git fails, it lists the files below `directory`.
    pub fn capture(&self, directory: &Path) -> Result<Snapshot> {
        let captured = Repository::discover(self, directory).and_then(|repository| {
            ensure!(!repository.is_ignored(directory), "git ignores {}", directory.display());
            self.capture_repository(&repository)
        });
        captured.or_else(|error| self.capture_listing(directory, format!("{error:#}")))
    }

    /// Captures the same root by the same method as `earlier`, even if `git init` has run in `directory` since.
    pub fn recapture(&self, earlier: &Snapshot, directory: &Path) -> Result<Snapshot> {
        if let Some(git_error) = &earlier.git_error {
            return self.capture_listing(directory, git_error.clone());
        }
        let directory = directory.canonicalize()?;
        let contains_directory = |root: &&PathBuf| root.canonicalize().is_ok_and(|root| directory.starts_with(root));
        self.capture_repository(&match earlier.root.as_ref().filter(contains_directory) {
            Some(root) => Repository::open(self, root)?,
            None => Repository::discover(self, &directory)?,
        })
    }

    fn capture_repository(&self, repository: &Repository) -> Result<Snapshot> {
        let mut builder = SnapshotBuilder::new(self);
        builder.stage_repository(repository, "", 0)?;
        builder.snapshot.tree = repository.write_tree()?;
        builder.finish(&repository.root)
    }

    fn capture_listing(&self, directory: &Path, git_error: String) -> Result<Snapshot> {
        let mut builder = SnapshotBuilder::new(self);
        builder.snapshot.git_error = Some(git_error);
        builder.list_directory(directory, "");
        builder.finish(directory)
    }
}

struct SnapshotBuilder<'a> {
    store: &'a SnapshotStore,
    snapshot: Snapshot,
    listing: Stamps,
}

impl<'a> SnapshotBuilder<'a> {
    fn new(store: &'a SnapshotStore) -> Self {
        Self { store, snapshot: Snapshot::default(), listing: Stamps::new() }
    }

    fn finish(self, root: &Path) -> Result<Snapshot> {
        self.store.cancellation.check()?;
        let listing = save_listing(self.store, &self.listing)?;
        Ok(Snapshot { root: root.to_str().map(PathBuf::from), listing, ..self.snapshot })
    }

    fn list_directory(&mut self, directory: &Path, prefix: &str) {
        match list_files(self.store, directory, prefix, &mut self.snapshot.errors) {
            Ok(stamps) => self.listing.extend(stamps),
            Err(error) => self.snapshot.errors.push(format!("{}: {error:#}", directory.display())),
        }
    }

    /// Makes the temporary index of `repository` match its working tree. `prefix` is its path in the snapshot.
    fn stage_repository(&mut self, repository: &Repository, prefix: &str, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_NESTING_DEPTH, "repositories are nested more than {MAX_NESTING_DEPTH} deep");
        repository.copy_user_index()?;
        let index = repository.list_index()?;
        clear_index_flags(repository, &index)?;
        let gitlinks = index.into_iter().map(|(_, entry)| entry).filter(|entry| entry.mode == GITLINK_MODE);
        let gitlinks: BTreeSet<BString> = gitlinks.map(|entry| entry.path).collect();
        let mut changed_paths = list_changed_paths(repository)?;
        changed_paths.extend(gitlinks.iter().map(|path| (path.clone(), false)));

        let (mut removed_paths, mut copied_paths, mut hashed_paths) = (Vec::new(), Vec::new(), Vec::new());
        let mut entries = Vec::new();
        for (path, is_deleted) in changed_paths {
            self.store.cancellation.check()?;
            let file = repository.root.join(path.to_path_lossy());
            let name = format!("{prefix}{path}");
            if self.store.is_excluded(&file) {
                continue;
            }
            let Some(metadata) = file.symlink_metadata().ok().filter(|_| !is_deleted) else {
                removed_paths.push(path);
                continue;
            };
            if metadata.is_dir() {
                match self.list_nested_repository(&file, &name, depth) {
                    Ok(nested) => entries.extend(nested.into_iter().map(|entry| entry.with_prefix(&path))),
                    Err(_) => {
                        self.list_directory(&file, &format!("{name}/"));
                        // An uninitialized submodule keeps its gitlink.
                        if gitlinks.contains(&path) {
                            continue;
                        }
                    }
                }
                removed_paths.push(path);
                continue;
            }
            if metadata.is_symlink() {
                copied_paths.push(path);
                continue;
            }
            let is_copyable = metadata.is_file() && metadata.len() <= MAX_FILE_BYTES && !is_secret_file(&name);
            match is_copyable.then(|| std::fs::read(&file)) {
                // Binary content cannot be redacted, so only its object id is recorded.
                Some(Ok(content)) if is_binary(&content) => hashed_paths.push(path),
                Some(Ok(content)) => match redact_content(&content) {
                    Some(redacted) => {
                        let args = ["hash-object", "-w", "--stdin", &format!("--path={path}")];
                        let object_id = repository.run_for_text(&args, redacted.as_bytes())?;
                        self.snapshot.redacted.insert(name, format_stamp(&metadata));
                        hashed_paths.push(path.clone());
                        entries.push(Entry { mode: String::new(), object_id, path });
                    }
                    None => copied_paths.push(path),
                },
                _ => drop(self.snapshot.withheld.insert(name, format_stamp(&metadata))),
            }
        }
        repository.run_update_index(&["--force-remove", "--stdin"], removed_paths)?;
        repository.run_update_index(&["--remove", "--stdin"], copied_paths)?;
        repository.run_update_index(&["--remove", "--info-only", "--stdin"], hashed_paths)?;
        fill_missing_modes(repository, &mut entries)?;
        repository.update_index(&entries)
    }

    fn list_nested_repository(&mut self, root: &Path, name: &str, depth: usize) -> Result<Vec<Entry>> {
        let repository = Repository::open(self.store, root)?;
        self.stage_repository(&repository, &format!("{name}/"), depth + 1)?;
        self.snapshot.object_directories.extend_from_slice(&repository.object_directories);
        Ok(repository.list_index()?.into_iter().map(|(_, entry)| entry).collect())
    }
}

/// Clears the assume-unchanged and skip-worktree flags, which hide edits from git, and resolves conflicts, which
/// prevent writing a tree. Files outside a sparse checkout keep their flag, because they are absent and not deleted.
fn clear_index_flags(repository: &Repository, index: &[(char, Entry)]) -> Result<()> {
    let flagged: Vec<_> = index.iter().filter(|(tag, _)| *tag != 'H').collect();
    let is_sparse = !flagged.is_empty()
        && repository.run_for_text(&["config", "--bool", "core.sparseCheckout"], b"").is_ok_and(|text| text == "true");
    let is_outside_checkout = |(tag, entry): &&(char, Entry)| {
        is_sparse && tag.eq_ignore_ascii_case(&'S') && !repository.root.join(entry.path.to_path_lossy()).exists()
    };
    let entries = flagged.into_iter().filter(|entry| !is_outside_checkout(entry)).map(|(_, entry)| entry.clone());
    repository.update_index(&entries.collect::<Vec<_>>())
}

/// Returns the paths that differ from the index or are untracked, each with whether it is deleted.
fn list_changed_paths(repository: &Repository) -> Result<BTreeMap<BString, bool>> {
    let args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
    let mut paths = BTreeMap::new();
    for record in split_records(&repository.run(&args, b"")?) {
        if let [_, status, b' ', path @ ..] = record
            && *status != b' '
        {
            // A file that a nested repository has replaced is listed as deleted, and then as untracked.
            paths.insert(path.strip_suffix(b"/").unwrap_or(path).into(), *status == b'D');
        }
    }
    Ok(paths)
}

/// Gives each of `entries` without a mode the one in the index, where git has applied `core.fileMode`.
fn fill_missing_modes(repository: &Repository, entries: &mut [Entry]) -> Result<()> {
    if entries.iter().any(|entry| entry.mode.is_empty()) {
        let mut modes: BTreeMap<_, _> =
            repository.list_index()?.into_iter().map(|(_, entry)| (entry.path, entry.mode)).collect();
        for entry in entries.iter_mut().filter(|entry| entry.mode.is_empty()) {
            entry.mode = modes.remove(&entry.path).unwrap_or_else(|| "100644".into());
        }
    }
    Ok(())
}
