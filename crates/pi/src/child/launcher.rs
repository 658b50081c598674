//! Builds the command line of a child: the same Pi as the parent, with the same extensions and trust.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use thresh_host::agent_runtime::{
    AgentLauncher, ChildAgent, ChildOptions, DEPTH_VARIABLE, GRANT_VARIABLE, ParentAgent, is_within,
};

use super::messages::{ConfiguredExtension, ParentPi};
use super::process::spawn_child;
use super::program::Program;
use super::tools::{build_tool_arguments, list_disabled_tools};

pub(crate) struct PiLauncher {
    parent: ParentPi,
    /// The parent's working directory.
    project_directory: PathBuf,
    project_extensions: Vec<PathBuf>,
}

impl AgentLauncher for PiLauncher {
    fn describe_parent(&self) -> ParentAgent {
        let parent = &self.parent;
        ParentAgent {
            depth: parent.depth.clone(),
            grant: parent.grant.clone(),
            is_project_approved: parent.flags.project_trust_override == Some(true),
            thinking: parent.thinking.clone(),
            tools: parent.tools.clone(),
            disabled_tools: list_disabled_tools(parent),
        }
    }

    fn start_child(&self, options: &ChildOptions) -> Result<ChildAgent> {
        spawn_child(self.build_command(options), self.parent.key.clone())
    }
}

impl PiLauncher {
    pub(crate) fn new(parent: ParentPi, project_directory: PathBuf) -> Self {
        Self { parent, project_directory, project_extensions: Vec::new() }
    }

    /// Pi discovers project extensions in its working directory, so a child in another one would bypass their guards.
    pub(crate) fn load_project_extensions(
        &mut self,
        agent_dir: &Path,
        list_extensions: impl FnOnce() -> Result<Vec<ConfiguredExtension>>,
    ) -> Result<()> {
        if self.resolve_project_trust() == Some(true) && self.parent.flags.no_extensions != Some(true) {
            let extensions = list_extensions().context("cannot list the project's extensions")?;
            self.project_extensions =
                filter_project_extensions(extensions, &crate::user_settings::read_file(agent_dir)?);
        }
        Ok(())
    }

    fn build_command(&self, &ChildOptions { cwd, original_cwd, depth, inherit_tool_limits }: &ChildOptions) -> Command {
        let program = Program::detect(&self.parent);
        let mut command = match program {
            Program::OnPath => thresh_os::create_command("pi"),
            _ => Command::new(&self.parent.executable),
        };
        if let Program::Parent(Some(script)) | Program::Packaged(script) = &program {
            command.arg(script);
        }
        command.args(["--mode", "rpc", "--no-session", "--no-themes", "--no-prompt-templates", "-e"]);
        command.arg(&self.parent.child_extension).args(self.build_resource_arguments());
        if inherit_tool_limits {
            command.args(build_tool_arguments(&self.parent.flags));
        }
        command.args(self.select_trust_flag(original_cwd.unwrap_or(cwd)));
        if cwd != self.project_directory {
            // A copy of the project's directory loads its own copies, and Pi exits on a duplicate.
            let has_copy = |path: &&PathBuf| {
                let relative_path = path.strip_prefix(&self.project_directory);
                original_cwd == Some(&*self.project_directory)
                    && relative_path.is_ok_and(|path| cwd.join(path).exists())
            };
            command.args(
                self.project_extensions.iter().filter(|path| !has_copy(path)).flat_map(|path| [Path::new("-e"), path]),
            );
        }
        if matches!(program, Program::Parent(_)) {
            command.args(self.build_parent_arguments());
        }
        command.current_dir(cwd).env(DEPTH_VARIABLE, depth.to_string()).env_remove(GRANT_VARIABLE);
        command
    }

    fn build_resource_arguments(&self) -> Vec<OsString> {
        let flags = &self.parent.flags;
        let mut arguments = Vec::new();
        let is_inherited = |source: &&String| Path::new(source) != self.parent.child_extension;
        for (flag, sources) in [("-e", &flags.extensions), ("--skill", &flags.skills)] {
            arguments.extend(
                sources
                    .iter()
                    .flatten()
                    .filter(is_inherited)
                    .flat_map(|source| [flag.into(), self.resolve_source(source)]),
            );
        }
        let switches = [
            ("--no-extensions", flags.no_extensions),
            ("--no-mcp", flags.no_mcp),
            ("--no-skills", flags.no_skills),
            ("--no-context-files", flags.no_context_files),
        ];
        arguments.extend(switches.into_iter().filter(|(_, value)| *value == Some(true)).map(|(flag, _)| flag.into()));
        arguments
            .extend(flags.exclude_tools.iter().flat_map(|tools| ["--exclude-tools".into(), tools.join(",").into()]));
        arguments
    }

    /// Makes a local `source` absolute. Other sources, such as `npm:name`, are returned unchanged.
    fn resolve_source(&self, source: &str) -> OsString {
        let path = self.parent.start_directory.join(source);
        if path.exists() { path.into() } else { source.into() }
    }

    fn resolve_project_trust(&self) -> Option<bool> {
        self.parent.flags.project_trust_override.or(self.parent.trusted)
    }

    /// A child cannot prompt for trust, so it inherits the user's decision for the parent.
    fn select_trust_flag(&self, cwd: &Path) -> Option<&'static str> {
        if self.resolve_project_trust()? {
            is_within(cwd, &self.project_directory).then_some("--approve")
        } else {
            Some("--no-approve")
        }
    }

    /// Returns the parent's initial model and its extension flags, which may enable a guard or a remote shell.
    fn build_parent_arguments(&self) -> Vec<String> {
        let flags = &self.parent.flags;
        let model = [("--provider", &flags.provider), ("--model", &flags.model)];
        let model = model
            .into_iter()
            .flat_map(|(flag, value)| value.iter().flat_map(move |value| [flag.into(), value.clone()]));
        // Pi exports `--agent-dir` as an environment variable, which children inherit.
        let extension_flags = flags.extension_flags.iter().filter(|(name, _)| *name != "agent-dir");
        let format_flag = |(name, value): (&String, &Value)| match value.as_str() {
            Some(value) => format!("--{name}={value}"),
            None => format!("--{name}"),
        };
        model.chain(extension_flags.map(format_flag)).collect()
    }
}

/// Excludes packages that `user_settings` also lists: they load in any directory, and Pi exits on a duplicate.
fn filter_project_extensions(extensions: Vec<ConfiguredExtension>, user_settings: &Value) -> Vec<PathBuf> {
    let packages = user_settings["packages"].as_array().into_iter().flatten();
    let sources = packages.filter_map(|package| package.as_str().or(package["source"].as_str()));
    let user_packages: Vec<&str> = sources.filter_map(strip_package_version).collect();
    let is_project_only = |extension: &ConfiguredExtension| {
        let is_user_package =
            strip_package_version(&extension.source).is_some_and(|name| user_packages.contains(&name));
        extension.enabled && extension.scope == "project" && !is_user_package
    };
    extensions.into_iter().filter(is_project_only).map(|extension| extension.path).collect()
}

/// Returns `source` without its version, or `None` for a local path, which Pi deduplicates.
fn strip_package_version(source: &str) -> Option<&str> {
    let name = source.rsplit(['/', ':']).next()?;
    let version_length = name.find('@').map_or(0, |index| name.len() - index);
    source.contains(':').then(|| &source[..source.len() - version_length])
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_package_in_both_scopes_is_loaded_once() {
        let extensions = ["npm:@a/both@2.0.0", "npm:@a/own", "git:git@host:a/both", "./guard", "auto"].map(|source| {
            ConfiguredExtension { path: source.into(), enabled: true, scope: "project".into(), source: source.into() }
        });
        let packages = serde_json::json!(["npm:@a/both", { "source": "git:git@host:a/both@v1" }, "./guard"]);
        let paths = filter_project_extensions(extensions.into(), &serde_json::json!({ "packages": packages }));
        assert_eq!(paths, ["npm:@a/own", "./guard", "auto"].map(PathBuf::from));
    }

    #[test]
    fn trust_applies_only_within_the_project() {
        let directory = tempfile::tempdir().unwrap();
        let (outside, project) = (directory.path(), directory.path().join("project"));
        fs::create_dir_all(project.join("sub")).unwrap();
        let select_flag = |trusted, cwd: &Path| {
            let parent = ParentPi { trusted, ..ParentPi::default() };
            PiLauncher::new(parent, project.clone()).select_trust_flag(cwd).unwrap_or_default()
        };
        assert_eq!(select_flag(Some(true), &project.join("sub")), "--approve");
        assert_eq!(select_flag(Some(true), outside), "");
        assert_eq!(select_flag(Some(true), &project.join("..")), "");
        assert_eq!(select_flag(Some(false), &project), "--no-approve");
        assert_eq!(select_flag(None, &project), "");
    }
}
