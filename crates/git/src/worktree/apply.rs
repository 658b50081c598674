//! Merges the changes of a worktree into the files of the original. It writes neither the index nor a ref.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::{BString, ByteSlice};
use thresh_os::ExitReason;

use super::Worktree;
use super::files::{FileState, find_non_directory_ancestor};
use crate::content::is_binary;
use crate::repository::{GITLINK_MODE, LIMITS, create_command, parse_fields, split_records};

const ORIGIN_LABEL: &str = "working tree (thresh)";
const COPY_LABEL: &str = "worktree (thresh)";

#[derive(Debug, PartialEq, Eq)]
pub enum ApplyOutcome {
    /// `ignored_paths` exist only in the copy, because git ignores them.
    Applied { changed_paths: Vec<String>, ignored_paths: Vec<String> },
    /// The original is unchanged. In the copy, each of `marked_paths` has both versions between conflict markers.
    Conflicted { marked_paths: Vec<String>, unmergeable_paths: Vec<String> },
}

enum Merge {
    Clean(FileState),
    Marked(FileState),
    Unmergeable,
}

struct PlannedWrite {
    path: PathBuf,
    original: FileState,
    merged: FileState,
}

impl Worktree {
    /// Applies all changes or none. After a crash, a second call completes the first.
    pub fn apply(&mut self) -> Result<ApplyOutcome> {
        let (mut writes, mut conflicts) = (Vec::<PlannedWrite>::new(), Vec::new());
        let (mut marked_paths, mut unmergeable_paths) = (Vec::new(), Vec::new());
        for (name, base) in self.list_changes()? {
            let path = name.to_path_lossy().into_owned();
            let is_deleted = |ancestor: &Path| {
                writes.iter().any(|write| write.path == ancestor && write.merged == FileState::Absent)
            };
            let read_state = |root: &Path| match find_non_directory_ancestor(root, &path) {
                Some(_) => Ok(FileState::Absent),
                None => FileState::read(&root.join(&path)).with_context(|| format!("cannot read {name}")),
            };
            let (original, mut copy) = (read_state(self.origin())?, read_state(&self.root())?);
            // A directory replaced the file, and its entries are separate changes.
            if copy == FileState::Other && !matches!(base, FileState::Absent | FileState::Other) {
                copy = FileState::Absent;
            }
            let is_blocked = find_non_directory_ancestor(self.origin(), &path).is_some_and(|path| !is_deleted(path));
            if has_conflict_markers(&copy) {
                marked_paths.push(name.to_string());
                continue;
            }
            match self.merge_states(&base, &original, copy)? {
                Merge::Clean(merged) if merged == original => {}
                Merge::Clean(merged) if !is_blocked => writes.push(PlannedWrite { path, original, merged }),
                Merge::Marked(merged) => {
                    marked_paths.push(name.to_string());
                    conflicts.push(PlannedWrite { path, original, merged });
                }
                Merge::Clean(_) | Merge::Unmergeable => unmergeable_paths.push(name.to_string()),
            }
        }
        if !marked_paths.is_empty() || !unmergeable_paths.is_empty() {
            self.mark_conflicts(&conflicts)?;
            return Ok(ApplyOutcome::Conflicted { marked_paths, unmergeable_paths });
        }
        for PlannedWrite { path, original, merged } in &writes {
            let path = self.origin().join(path);
            if FileState::read(&path)? != *original {
                bail!("{} changed during the merge; apply again", path.display());
            }
            merged.write(&path).with_context(|| format!("cannot write {}; apply again", path.display()))?;
        }
        self.reset_baseline()?;
        let changed_paths = writes.iter().map(|write| write.path.display().to_string()).collect();
        Ok(ApplyOutcome::Applied { changed_paths, ignored_paths: self.list_new_ignored_paths()? })
    }

    /// Returns each changed path with its state in the merge base.
    fn list_changes(&self) -> Result<Vec<(BString, FileState)>> {
        let current_tree = self.write_current_tree()?;
        let args = ["diff-tree", "-r", "-z", "--no-renames", &self.manifest.base_tree, &current_tree];
        let output = self.run_baseline_git(&args, b"")?;
        let records: Vec<&[u8]> = split_records(&output).collect();
        let parse_change = |[fields, path]: &[&[u8]; 2]| {
            let [mode, _new_mode, object_id, _new_id, _status] = parse_fields(&fields[1..])?;
            let read_blob = || self.run_baseline_git(&["cat-file", "blob", &object_id], b"");
            let base = match mode.as_str() {
                "000000" => FileState::Absent,
                GITLINK_MODE => FileState::Other,
                "120000" => FileState::Symlink(read_blob()?.into()),
                _ => FileState::File { content: read_blob()?, is_executable: mode == "100755" },
            };
            Ok((BString::from(*path), base))
        };
        records.as_chunks().0.iter().map(parse_change).collect()
    }

    fn merge_states(&self, base: &FileState, original: &FileState, copy: FileState) -> Result<Merge> {
        if copy == FileState::Other {
            return Ok(Merge::Unmergeable);
        }
        if *original == copy || original == base && *base != FileState::Other {
            return Ok(Merge::Clean(copy));
        }
        let empty_file = FileState::File { content: Vec::new(), is_executable: false };
        let states = [original, if *base == FileState::Absent { &empty_file } else { base }, &copy];
        let texts = states.map(|state| match state {
            FileState::File { content, is_executable } if !is_binary(content) => Some((content, *is_executable)),
            _ => None,
        });
        let [Some(original), Some(base), Some(copy)] = texts else { return Ok(Merge::Unmergeable) };
        let directory = tempfile::tempdir_in(&self.directory)?;
        let mut command = create_command(directory.path());
        command.args(["merge-file", "-p", "-L", ORIGIN_LABEL, "-L", "base", "-L", COPY_LABEL]);
        for (name, (content, _)) in [("original", original), ("base", base), ("copy", copy)] {
            fs::write(directory.path().join(name), content)?;
            command.arg(name);
        }
        let output = thresh_os::run_command(command, b"", LIMITS, &self.cancellation)?;
        let is_complete = output.stdout.omitted_bytes == 0;
        let is_executable = if copy.1 == base.1 { original.1 } else { copy.1 };
        let merged = FileState::File { content: output.stdout.bytes, is_executable };
        // The exit code is the conflict count.
        Ok(match output.exit_reason {
            ExitReason::Exited(0) if is_complete => Merge::Clean(merged),
            ExitReason::Exited(1..=127) if is_complete => Merge::Marked(merged),
            _ => Merge::Unmergeable,
        })
    }

    /// Writes the conflicts into the copy, and makes the original's version their merge base.
    fn mark_conflicts(&mut self, conflicts: &[PlannedWrite]) -> Result<()> {
        self.run_baseline_git(&["read-tree", &self.manifest.base_tree], b"")?;
        for PlannedWrite { path, original, merged } in conflicts {
            let FileState::File { content, is_executable } = original else { continue };
            merged.write(&self.root().join(path))?;
            let object_id = self.run_for_object_id(&["hash-object", "-w", "--stdin"], content)?;
            let fields = format!("{} {object_id}\t", if *is_executable { "100755" } else { "100644" });
            let record = [fields.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\0"].concat();
            self.run_baseline_git(&["update-index", "--add", "-z", "--index-info"], &record)?;
        }
        self.manifest.base_tree = self.run_for_object_id(&["write-tree"], b"")?;
        self.save_manifest()
    }

    /// Lists the ignored paths of the copy that the original lacks or has with other content.
    fn list_new_ignored_paths(&self) -> Result<Vec<String>> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let output = self.run_baseline_git(&args, b"")?;
        let root = self.root();
        let differs_from_original = |path: &Path| {
            let original_path = self.origin().join(path.strip_prefix(&root).unwrap_or(path));
            FileState::read(path).ok() != FileState::read(&original_path).ok()
        };
        let is_new = |name: &&[u8]| {
            let mut entries = walkdir::WalkDir::new(root.join(name.to_path_lossy())).into_iter().flatten();
            entries.any(|entry| !entry.file_type().is_dir() && differs_from_original(entry.path()))
        };
        Ok(split_records(&output).filter(is_new).map(|name| name.to_str_lossy().into_owned()).collect())
    }
}

fn has_conflict_markers(state: &FileState) -> bool {
    let markers = [format!("<<<<<<< {ORIGIN_LABEL}"), format!(">>>>>>> {COPY_LABEL}")];
    let is_marker = |line: &[u8]| markers.iter().any(|marker| line == marker.as_bytes());
    matches!(state, FileState::File { content, .. } if content.lines().any(is_marker))
}
