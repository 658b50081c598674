//! Reading and replacing files that belong to the user.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

/// Returns `None` if `path` does not exist.
pub fn read_optional(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Replaces `path` by a rename, so that a full disk cannot leave a partial file. A symlink's target is replaced.
/// An existing file keeps its permissions, and a new file is owner-only.
pub fn replace_atomically(path: &Path, text: &str) -> io::Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let temporary_file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
    fs::write(&temporary_file, text)?;
    if let Ok(metadata) = target.metadata() {
        temporary_file.as_file().set_permissions(metadata.permissions())?;
    }
    temporary_file.persist(target)?;
    Ok(())
}

/// Returns the time since the last modification, or zero if that time is unknown or in the future.
pub fn get_age(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Returns true if the owner may execute the file. Always false on Windows.
pub fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    return {
        _ = metadata;
        false
    };
}

/// Grants execution to all who may read `path`, or revokes it. Does nothing on Windows.
pub fn set_executable(path: &Path, should_execute: bool) -> io::Result<()> {
    let metadata = path.metadata()?;
    if is_executable(&metadata) != should_execute {
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let mode = metadata.permissions().mode();
            let mode = if should_execute { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
            fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}

pub fn create_symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, link);
}
