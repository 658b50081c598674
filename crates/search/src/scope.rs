//! The directory or glob that a search covers.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use thresh_os::paths::resolve_path;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scope {
    /// The directory that is walked.
    #[serde(rename = "root")]
    pub(crate) root: PathBuf,
    /// The directory that the paths of an answer are relative to: `root` or an ancestor.
    #[serde(rename = "base")]
    pub base: PathBuf,
    /// Relative to `root`.
    #[serde(rename = "glob")]
    pub(crate) glob: Option<String>,
}

impl Scope {
    /// Returns `None` unless `path` is a directory or a glob. An existing file such as `[id].tsx` is not a glob.
    pub fn resolve(path: &str, cwd: &Path) -> Option<Self> {
        let resolved = resolve_path(path, cwd);
        if resolved.exists() {
            return resolved.is_dir().then(|| Self { root: resolved.clone(), base: resolved, glob: None });
        }
        let splits = path.rmatch_indices(std::path::is_separator).map(|(offset, _)| path.split_at(offset + 1));
        let (root, glob) = splits
            .chain([("", path)])
            .map(|(directory, glob)| (resolve_path(directory, cwd), glob))
            .find(|(root, _)| root.is_dir())
            .filter(|(_, glob)| glob.contains(['*', '?', '[', '{']))?;
        // As in `.gitignore`, a pattern without a directory matches at any depth.
        let prefix = if path.contains(std::path::is_separator) { "" } else { "**/" };
        let suffix = if glob.ends_with('/') { "**" } else { "" };
        let glob = format!("{prefix}{}{suffix}", glob.replace(std::path::MAIN_SEPARATOR, "/"));
        let cwd = resolve_path(".", cwd);
        let base = if Path::new(path).is_relative() && root.starts_with(&cwd) { cwd } else { root.clone() };
        Some(Self { root, base, glob: Some(glob) })
    }
}
