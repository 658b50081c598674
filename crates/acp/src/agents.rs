//! Resolves an agent name or command line to an executable.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use thresh_text::format_suggestion;

use self::InstallMethod::{Download, Npm, Script, ShellCommand};

/// The agent for a phase that specifies none; the same default as acpx.
pub const DEFAULT_AGENT: &str = "codex";

/// The command in the ACP registry. The Windows download is a bare executable with the platform in its name.
const ANTIGRAVITY_COMMAND: &str = match (cfg!(windows), cfg!(target_arch = "aarch64")) {
    (true, true) => "cli_windows_arm64.exe acp --process-per-session",
    (true, false) => "cli_windows_x64.exe acp --process-per-session",
    (false, _) => "antigravity acp --process-per-session",
};
/// The standalone server of earlier Antigravity releases, which acpx runs.
const ANTIGRAVITY_SERVER_COMMAND: &str = match std::env::consts::OS.as_bytes() {
    b"windows" => "agy_acp_server.exe",
    b"linux" => "agy_acp_server.par --uid=",
    _ => "agy_acp_server.par",
};

/// The agent names of acpx, as `(name, command line, install method)`. Unlike acpx, Thresh never downloads a package
/// with `npx` or `uvx`.
const KNOWN_AGENTS: &[(&str, &str, InstallMethod)] = &[
    (
        "antigravity",
        ANTIGRAVITY_COMMAND,
        Download("https://github.com/agentclientprotocol/registry/tree/main/antigravity-acp"),
    ),
    ("claude", "claude-agent-acp", Npm("@agentclientprotocol/claude-agent-acp")),
    ("codex", "codex-acp", Npm("@agentclientprotocol/codex-acp")),
    ("copilot", "copilot --acp --stdio", Npm("@github/copilot")),
    ("cursor", "cursor-agent acp", Script("https://cursor.com/install")),
    ("devin", "devin acp", Script("https://cli.devin.ai/install.sh")),
    ("droid", "droid exec --output-format acp", Script("https://app.factory.ai/cli")),
    ("fast-agent", "fast-agent-mcp acp", ShellCommand("uv tool install fast-agent-mcp")),
    ("fx", "fx acp", Script("https://fx.sh/setup.sh")),
    ("gemini", "gemini --acp", Npm("@google/gemini-cli")),
    ("grok-build", "grok agent stdio", Script("https://x.ai/cli/install.sh")),
    ("iflow", "iflow --experimental-acp", Npm("@iflow-ai/iflow-cli")),
    ("junie", "junie --acp=true", Script("https://junie.jetbrains.com/install.sh")),
    ("kilocode", "kilo acp", Npm("@kilocode/cli")),
    ("kimi", "kimi acp", Script("https://code.kimi.com/kimi-code/install.sh")),
    ("kiro", "kiro-cli-chat acp", Script("https://cli.kiro.dev/install")),
    ("mcode", "mcode acp", Npm("@minimax-ai/code")),
    ("mux", "mux acp", Npm("mux")),
    ("openclaw", "openclaw acp", Npm("openclaw")),
    ("opencode", "opencode acp", Npm("opencode-ai")),
    ("pi", "pi-acp", Npm("pi-acp")),
    ("pool", "pool acp", Script("https://downloads.poolside.ai/pool/install.sh")),
    ("qoder", "qodercli --acp", Npm("@qoder-ai/qodercli")),
    ("qwen", "qwen --acp", Npm("@qwen-code/qwen-code")),
    ("trae", "traecli acp serve", Script("https://trae.cn/trae-cli/install_v2.sh")),
    ("zeroclaw", "zeroclaw acp", ShellCommand("brew install zeroclaw")),
];

enum InstallMethod {
    Npm(&'static str),
    /// The URL of the vendor's install script for Linux and macOS.
    Script(&'static str),
    ShellCommand(&'static str),
    /// The URL of a list of archives, for a vendor without an installer.
    Download(&'static str),
}

impl InstallMethod {
    fn format_hint(&self) -> String {
        match self {
            Npm(package) => format!("run `npm install -g {package}`"),
            Script(url) if cfg!(windows) => format!("see the vendor's installer at {url} for a Windows version"),
            Script(url) => format!("run `curl -fsSL {url} | bash`"),
            ShellCommand(command) => format!("run `{command}`"),
            Download(url) => format!("unpack the archive that is listed at {url} into a directory on PATH"),
        }
    }
}

pub fn agent_names() -> impl Iterator<Item = &'static str> {
    KNOWN_AGENTS.iter().map(|(name, ..)| *name)
}

/// An installed ACP agent.
#[derive(Debug, Clone)]
pub struct Agent {
    /// The display name. It omits a custom command's arguments, which may contain an API key.
    pub name: String,
    program: PathBuf,
    args: Vec<String>,
}

impl Agent {
    /// Resolves `spec`: a known agent name, or a command line with shell quoting but no shell expansion.
    pub fn find(spec: &str, cwd: &Path) -> Result<Self> {
        let name = match spec.trim().to_lowercase().as_str() {
            "factory-droid" | "factorydroid" => "droid".to_owned(),
            name => name.to_owned(),
        };
        let is_antigravity = name == "antigravity";
        // The standalone server has priority, because `antigravity` is also the name of the editor's launcher.
        if is_antigravity && let Ok(server) = Self::find(ANTIGRAVITY_SERVER_COMMAND, cwd) {
            return Ok(Self { name, ..server });
        }
        let known_agent = KNOWN_AGENTS.iter().find(|(known_name, ..)| *known_name == name);
        let command_line = known_agent.map_or(spec, |(_, command_line, _)| command_line);
        let words = shlex::split(command_line).context("the ACP agent's command has an unclosed quote")?;
        let (executable, args) = words.split_first().context("the ACP agent's command is empty")?;
        match (which::which_in(executable, std::env::var_os("PATH"), cwd).ok(), known_agent) {
            (Some(program), _) => {
                let file_name = Path::new(executable).file_name().unwrap_or_default().to_string_lossy().into_owned();
                Ok(Self { name: known_agent.map_or(file_name, |_| name), program, args: args.to_vec() })
            }
            (None, Some((_, _, install_method))) => {
                // The original Feature Factory ran Gemini CLI under the name `antigravity`.
                let alternative = if is_antigravity && Self::find("gemini", cwd).is_ok() {
                    ". Gemini CLI is installed: to use it, set `acp_agent: gemini`"
                } else {
                    ""
                };
                bail!(
                    "the ACP agent {name} is not installed ({executable} is not on PATH): {}{alternative}",
                    install_method.format_hint()
                )
            }
            (None, None) if executable.contains('=') => {
                let variable = executable.split('=').next().unwrap_or_default();
                bail!("the ACP agent's command cannot set {variable}; set it before you start Pi")
            }
            (None, None) => {
                let hint = format_suggestion(executable, agent_names().filter(|_| args.is_empty()));
                bail!("the ACP agent {executable} is neither a known name nor a program{hint}")
            }
        }
    }

    pub(crate) fn build_command(&self, cwd: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(cwd);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_environment_assignment_without_printing_its_value() {
        let error = Agent::find("API_KEY=hunter2 my-agent", Path::new(".")).unwrap_err().to_string();
        assert!(error.contains("API_KEY") && !error.contains("hunter2"), "{error}");
    }
}
