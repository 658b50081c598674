//! Reads, writes and copies the files of a working tree without git's content filters.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use thresh_os::CancellationToken;
use walkdir::WalkDir;

use crate::repository::{create_command, run_command, split_records};

/// The state of one path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum FileState {
    Absent,
    File {
        content: Vec<u8>,
        is_executable: bool,
    },
    Symlink(BString),
    /// A directory, a nested repository or a special file.
    Other,
}

impl FileState {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let metadata = match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Self::Absent);
            }
            metadata => metadata?,
        };
        Ok(if metadata.is_symlink() {
            Self::Symlink(fs::read_link(path)?.as_os_str().as_encoded_bytes().into())
        } else if metadata.is_file() {
            Self::File { content: fs::read(path)?, is_executable: thresh_os::files::is_executable(&metadata) }
        } else {
            Self::Other
        })
    }

    /// Replaces `path` by a rename, so that a crash leaves either its old or its new state.
    pub(super) fn write(&self, path: &Path) -> Result<()> {
        if *self == Self::Absent {
            return Ok(fs::remove_file(path)?);
        }
        let parent = path.parent().context("the path has no parent")?;
        fs::create_dir_all(parent)?;
        let staging_directory = tempfile::tempdir_in(parent)?;
        let staged_path = staging_directory.path().join("file");
        match self {
            Self::File { content, is_executable } => {
                fs::write(&staged_path, content)?;
                if let Some(metadata) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
                    fs::set_permissions(&staged_path, metadata.permissions())?;
                }
                thresh_os::files::set_executable(&staged_path, *is_executable)?;
            }
            Self::Symlink(target) => thresh_os::files::create_symlink(&target.to_path_lossy(), &staged_path)?,
            Self::Absent | Self::Other => anyhow::bail!("expected a file or a symlink"),
        }
        Ok(fs::rename(staged_path, path)?)
    }
}

pub(super) struct TreeCopier<'a> {
    pub origin: &'a Path,
    pub destination: &'a Path,
    /// The directory of all worktrees, which may be inside `origin`.
    pub excluded_directory: &'a Path,
    pub cancellation: &'a CancellationToken,
}

impl TreeCopier<'_> {
    /// Copies the tracked and unignored files of the repository at `prefix`, and returns their paths.
    /// Nested repositories become plain directories.
    pub(super) fn copy_repository(&self, prefix: &[u8]) -> Result<Vec<BString>> {
        let args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let command = create_command(&self.origin.join(prefix.to_path_lossy()));
        let output = run_command(command, &args, b"", self.cancellation)?;
        let mut copied_paths = Vec::new();
        for name in split_records(&output).collect::<BTreeSet<_>>() {
            let path = BString::from([prefix, name.strip_suffix(b"/").unwrap_or(name)].concat());
            let relative_path = path.to_path_lossy();
            if find_non_directory_ancestor(self.origin, &relative_path).is_some() {
                continue;
            }
            if self.copy_file(&relative_path)? {
                copied_paths.push(path);
            } else if self.origin.join(&relative_path).join(".git").exists() && !self.is_excluded(&relative_path) {
                copied_paths.extend(self.copy_repository(&[path.as_slice(), b"/"].concat())?);
            }
        }
        Ok(copied_paths)
    }

    /// Copies the files below `directory` that are not yet in the destination.
    pub(super) fn copy_missing_files(&self, directory: &Path) -> Result<()> {
        let Ok(directory) = directory.canonicalize() else { return Ok(()) };
        if self.excluded_directory.starts_with(&directory) || !directory.starts_with(self.origin) {
            return Ok(());
        }
        for entry in WalkDir::new(directory).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry?;
            let relative_path = entry.path().strip_prefix(self.origin)?;
            if self.destination.join(relative_path).symlink_metadata().is_err() {
                self.copy_file(relative_path)?;
            }
        }
        Ok(())
    }

    fn is_excluded(&self, relative_path: &Path) -> bool {
        self.origin.join(relative_path).starts_with(self.excluded_directory)
    }

    /// Returns false if `relative_path` is excluded, or is neither a file nor a symlink.
    fn copy_file(&self, relative_path: &Path) -> Result<bool> {
        self.cancellation.check()?;
        let (source, destination) = (self.origin.join(relative_path), self.destination.join(relative_path));
        let metadata = source.symlink_metadata().ok().filter(|_| !self.is_excluded(relative_path));
        let Some(metadata) = metadata.filter(|metadata| metadata.is_file() || metadata.is_symlink()) else {
            return Ok(false);
        };
        fs::create_dir_all(destination.parent().unwrap_or(self.destination))?;
        let result = if metadata.is_symlink() {
            thresh_os::files::create_symlink(&fs::read_link(&source)?, &destination)
        } else {
            fs::copy(&source, &destination).map(drop)
        };
        result.with_context(|| format!("cannot copy {}", source.display()))?;
        Ok(true)
    }
}

/// Returns an ancestor of `relative_path` that is a file or a symlink below `root`.
pub(super) fn find_non_directory_ancestor<'a>(root: &Path, relative_path: &'a Path) -> Option<&'a Path> {
    let mut ancestors = relative_path.ancestors().skip(1);
    ancestors.find(|ancestor| root.join(ancestor).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()))
}
