//! Resolution and classification of the paths in tool calls.

use std::path::{Component, Path, PathBuf};

use crate::environment::expand_home;

/// Resolves a tool's `path` argument as Pi's `resolvePath` does, and follows symlinks if the file exists.
pub fn resolve_path(path: &str, cwd: &Path) -> PathBuf {
    let from_url = path.starts_with("file://").then(|| url::Url::parse(path).ok()?.to_file_path().ok()).flatten();
    let drive_path = convert_shell_drive_path(path).filter(|_| cfg!(windows));
    let path = from_url.unwrap_or_else(|| cwd.join(expand_home(Path::new(drive_path.as_deref().unwrap_or(path)))));
    // Node removes `..` lexically, so `missing/../a` and `symlink/../a` both name `a`.
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normalized.pop()),
            _ => normalized.push(component),
        }
    }
    normalized.canonicalize().unwrap_or(normalized)
}

/// Converts `/c/x`, `/mnt/c/x` or `/cygdrive/c/x` to `C:\x`, as Pi does on Windows.
pub fn convert_shell_drive_path(path: &str) -> Option<String> {
    let path = path.strip_prefix('/').filter(|path| !path.contains('\\'))?;
    let mounted = path.split_once('/').filter(|(root, _)| matches!(&*root.to_lowercase(), "mnt" | "cygdrive"));
    let path = mounted.map_or(path, |(_, rest)| rest);
    let (drive, rest) = path.split_once('/').unwrap_or((path, ""));
    let is_drive = matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic());
    is_drive.then(|| format!("{}:\\{}", drive.to_uppercase(), rest.replace('/', "\\")))
}

/// Returns true if `path` holds model instructions, which must not be excerpted: a skill or a file like `AGENTS.md`.
pub fn is_instruction_file(path: impl AsRef<Path>) -> bool {
    const NAMES: [&str; 8] =
        ["agents", "agent", "claude", "gemini", "skill", "system", "append_system", "copilot-instructions"];
    const RULE_FILES: [&str; 3] = [".cursorrules", ".windsurfrules", ".clinerules"];
    let path = path.as_ref().to_string_lossy().to_lowercase();
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default();
    let directories: Vec<&str> = parts.collect();
    let is_markdown = name.ends_with(".md") || name.ends_with(".mdc");
    // `AGENTS.override.md` and `CLAUDE.local.md` count as their first part.
    let is_named = name.split('.').next().is_some_and(|stem| NAMES.contains(&stem));
    let is_rule =
        directories.windows(2).any(|pair| matches!(pair[0], "rules" | "instructions") && pair[1].starts_with('.'));
    RULE_FILES.contains(&name) || is_markdown && (is_named || is_rule || directories.contains(&"skills"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shell_drive_paths_convert_as_in_pi() {
        for path in ["/c/x/y.py", "/mnt/c/x/y.py", "/CYGDRIVE/C/x/y.py"] {
            assert_eq!(convert_shell_drive_path(path).as_deref(), Some(r"C:\x\y.py"));
        }
        assert_eq!(convert_shell_drive_path("/d").as_deref(), Some(r"D:\"));
        for path in ["c/x", "//c/x", "/cc/x", "/mnt/data/x", r"/c/x\y", "/1/x"] {
            assert_eq!(convert_shell_drive_path(path), None, "{path}");
        }
    }

    #[test]
    fn instruction_files_are_detected_case_insensitively() {
        let instructions =
            ["AGENTS.md", "a/AGENTS.override.md", "a\\CLAUDE.MD", "x/skills/pdf/forms.md", ".cursor/rules/a.mdc"];
        assert_eq!(instructions.map(is_instruction_file), [true; 5]);
        assert_eq!(["README.md", "agents.rs", "skills/run.py", "docs/rules/a.md"].map(is_instruction_file), [false; 4]);
    }
}
