//! Detects the program that starts a child Pi.

use std::path::{Path, PathBuf};

use serde_json::Value;
use thresh_host::agent_runtime::is_within;

use super::messages::ParentPi;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Program {
    /// The parent's script, or `None` if the parent is a compiled Pi.
    Parent(Option<PathBuf>),
    /// The CLI script of the Pi package. Used if the parent is another program that embeds Pi.
    Packaged(PathBuf),
    OnPath,
}

impl Program {
    pub(super) fn detect(parent: &ParentPi) -> Self {
        let manifest = std::fs::read(parent.package_dir.join("package.json")).unwrap_or_default();
        let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
        if manifest.get("piConfig").is_none() {
            return Self::OnPath;
        }
        let script = parent.script.as_deref().unwrap_or(Path::new(""));
        // The script of a compiled program is in Bun's virtual file system.
        if ["$bunfs", "~BUN"].iter().any(|root| script.iter().any(|component| component == *root)) {
            return Self::Parent(None);
        }
        if is_within(script, &parent.package_dir) {
            return Self::Parent(Some(script.into()));
        }
        let commands = manifest["bin"].as_object().into_iter().flat_map(|commands| commands.values());
        let mut scripts = commands.filter_map(Value::as_str).map(|script| parent.package_dir.join(script));
        scripts.find(|script| script.is_file()).map_or(Self::OnPath, Self::Packaged)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_embedding_program_is_not_detected_as_pi() {
        let directory = tempfile::tempdir().unwrap();
        let join_path = |path: &str| directory.path().join(path);
        fs::create_dir(join_path("pi")).unwrap();
        fs::write(join_path("pi/package.json"), r#"{ "piConfig": {}, "bin": { "pi": "cli.js" } }"#).unwrap();
        fs::write(join_path("pi/cli.js"), "").unwrap();
        fs::write(join_path("host.js"), "").unwrap();
        let detect_program = |script: PathBuf, package: &str| {
            Program::detect(&ParentPi { script: Some(script), package_dir: join_path(package), ..ParentPi::default() })
        };
        assert_eq!(detect_program(join_path("pi/cli.js"), "pi"), Program::Parent(Some(join_path("pi/cli.js"))));
        assert_eq!(detect_program("/$bunfs/root/pi".into(), "pi"), Program::Parent(None));
        assert_eq!(detect_program("B:/~BUN/root/pi.exe".into(), "pi"), Program::Parent(None));
        assert_eq!(detect_program(join_path("host.js"), "pi"), Program::Packaged(join_path("pi/cli.js")));
        assert_eq!(detect_program("/$bunfs/root/host".into(), ""), Program::OnPath);
    }
}
