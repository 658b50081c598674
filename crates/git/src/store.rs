//! The private directory that holds the objects, listings and diffs of all snapshots.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use thresh_os::CancellationToken;
use thresh_os::files::get_age;
use thresh_os::private;
use walkdir::WalkDir;

/// Git renews an object's modification time whenever a snapshot needs it again.
const RETENTION: Duration = Duration::from_secs(14 * 24 * 3600);

pub struct SnapshotStore {
    pub(crate) directory: PathBuf,
    pub(crate) cancellation: CancellationToken,
    excluded_paths: Vec<PathBuf>,
}

impl SnapshotStore {
    /// Snapshots ignore changes below `directory` and `excluded_paths`, which may be inside the working tree.
    pub fn open(directory: PathBuf, excluded_paths: &[PathBuf], cancellation: &CancellationToken) -> Result<Self> {
        private::create_dir_all(directory.join("objects"))?;
        fs::write(directory.join(".gitignore"), "*\n")?;
        let excluded_paths = (excluded_paths.iter().chain([&directory]))
            .flat_map(|path| [Some(path.clone()), path.canonicalize().ok()])
            .flatten()
            .collect();
        Ok(Self { directory, cancellation: cancellation.clone(), excluded_paths })
    }

    /// Saves `content` under a unique file name and returns its path.
    pub fn save_file(&self, prefix: &str, suffix: &str, content: &[u8]) -> Result<PathBuf> {
        let (mut file, path) =
            tempfile::Builder::new().prefix(prefix).suffix(suffix).tempfile_in(&self.directory)?.keep()?;
        file.write_all(content)?;
        Ok(path)
    }

    /// Deletes files older than `RETENTION` on a detached thread, because the store may be large.
    pub fn delete_expired(&self) {
        let files = WalkDir::new(&self.directory).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let expired =
            files.filter(|entry| entry.path().metadata().is_ok_and(|metadata| get_age(&metadata) > RETENTION));
        std::thread::spawn(|| expired.for_each(|entry| drop(fs::remove_file(entry.path()))));
    }

    pub(crate) fn is_excluded(&self, path: &Path) -> bool {
        self.excluded_paths.iter().any(|excluded| path.starts_with(excluded))
    }
}
