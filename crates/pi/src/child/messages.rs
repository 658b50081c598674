//! The data that the engine exchanges with the adapter in the parent and in a child.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thresh_host::agent_runtime::{ChildConfig, ToolSet};
use ts_rs::TS;

/// The slash command that receives [`ConfigureChild`]. Without an argument, it reports the child's [`ToolSet`].
pub(crate) const CONFIGURE_COMMAND: &str = "thresh-brief";
/// The status key under which a child reports its [`ToolSet`].
pub(crate) const TOOLS_KEY: &str = "thresh-tools";
/// The status key under which a child reports a map from session entry id to tool call id.
pub(crate) const RESULTS_KEY: &str = "thresh-results";
/// The status key under which a child reports its new session entries.
pub(crate) const ENTRIES_KEY: &str = "thresh-entries";

#[derive(Debug, Serialize, TS)]
pub(crate) struct ReadDraft {}

#[derive(Debug, Serialize, TS)]
pub(crate) struct ReadSessionRuns {}

#[derive(Debug, Serialize, TS)]
pub(crate) struct ReadConversation {}

#[derive(Debug, Serialize, TS)]
pub(crate) struct ReadParent {}

/// The invocation of the parent Pi. It does not implement `Debug`, because it can contain an API key.
#[derive(Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ParentPi {
    /// Node, Bun or a compiled program.
    pub executable: PathBuf,
    pub script: Option<PathBuf>,
    pub package_dir: PathBuf,
    /// The base directory of the relative paths in `flags`.
    pub start_directory: PathBuf,
    pub flags: PiFlags,
    /// The extension that handles `ConfigureChild` in the child.
    pub child_extension: PathBuf,
    /// `None` if the project had no resource that requires trust when the session started.
    pub trusted: Option<bool>,
    pub thinking: String,
    pub tools: ToolSet,
    /// `PI_SUBAGENT_DEPTH`.
    pub depth: Option<String>,
    /// `THRESH_SUBAGENT_GRANT`.
    pub grant: Option<String>,
    pub key: Option<CommandLineKey>,
}

/// A subset of the result of Pi's `parseArgs`.
#[derive(Default, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields)]
pub(crate) struct PiFlags {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub extensions: Option<Vec<String>>,
    pub skills: Option<Vec<String>>,
    pub tools: Option<Vec<String>>,
    pub no_tools: Option<bool>,
    pub no_builtin_tools: Option<bool>,
    pub exclude_tools: Option<Vec<String>>,
    pub no_extensions: Option<bool>,
    pub no_mcp: Option<bool>,
    pub no_skills: Option<bool>,
    pub no_context_files: Option<bool>,
    pub project_trust_override: Option<bool>,
    #[ts(type = "Record<string, string | boolean>")]
    pub extension_flags: BTreeMap<String, Value>,
}

/// Lists the extensions that Pi discovers in the directories and settings of the user and the project.
#[derive(Debug, Serialize, TS)]
pub(crate) struct ListExtensions {}

#[derive(Debug, Deserialize, TS)]
pub(crate) struct ConfiguredExtension {
    pub path: PathBuf,
    pub enabled: bool,
    /// `project` or `user`.
    pub scope: String,
    /// The source of its package, as written in the settings.
    pub source: String,
}

/// The value of `--api-key`, and its provider.
#[derive(Clone, Serialize, Deserialize, TS)]
pub(crate) struct CommandLineKey {
    pub provider: String,
    pub key: String,
}

/// Sent on the child's standard input, so that `key` is in neither its arguments nor its environment.
#[derive(Serialize, TS)]
pub(crate) struct ConfigureChild {
    pub config: ChildConfig,
    pub key: Option<CommandLineKey>,
}
