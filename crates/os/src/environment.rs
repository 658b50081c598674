//! Environment variables. A whitespace-only value counts as unset.

use std::path::{Path, PathBuf};

pub fn read_variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// Reads the variable `name` as a path and expands a leading `~`.
pub fn read_path_variable(name: &str) -> Option<PathBuf> {
    read_variable(name).and(std::env::var_os(name)).map(|path| expand_home(Path::new(&path)))
}

/// Replaces a leading `~` in `path` with the home directory, as Pi does.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(relative_path), Some(home)) => home.join(relative_path),
        _ => path.to_owned(),
    }
}
