//! Owner-only directories and files. On Windows they inherit the permissions of the user's profile.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;

pub fn create_dir_all(path: impl AsRef<Path>) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Like [`OpenOptions::new`], but a created file has mode 0600.
pub fn create_open_options() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
