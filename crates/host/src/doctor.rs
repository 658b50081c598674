//! `/thresh`, and name conflicts with other extensions.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{CommandSpec, Feature};

pub const COMMAND: &str = "thresh";

/// A feature is disabled if another extension owns one of these names. Any other conflict disables only that name.
pub const CORE_NAMES: [(&str, &[&str]); 5] = [
    ("expand", &["expand"]),
    ("curation", &["read", "bash"]),
    ("context", &["context"]),
    ("subagents", &["subagent"]),
    ("factory", &["/feature-factory"]),
];

pub fn feature() -> Feature {
    let command = CommandSpec {
        name: COMMAND,
        description: "Show how Thresh is set up, and what is wrong; purge deletes saved outputs",
    };
    Feature { name: "doctor", tools: vec![], commands: vec![command] }
}

/// Requests the warnings to show at session start.
#[derive(Debug, Deserialize, TS)]
pub struct StartupNotices {}

#[derive(Debug, Serialize, TS)]
pub struct DescribeSetup {}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub pi_version: String,
    pub runtime: String,
    pub active: Vec<String>,
    /// The top-level keys of Pi's settings.
    pub setting_keys: Vec<String>,
    pub conflicts: Vec<NameConflict>,
    /// The path of the project's settings file, which need not exist.
    pub project_settings_path: PathBuf,
    pub is_project_trusted: bool,
}

/// A tool name or `/command` of ours that another extension owns.
#[derive(Debug, Deserialize, TS)]
pub struct NameConflict {
    pub feature: String,
    pub name: String,
    pub owner: Owner,
}

/// Pi's `sourceInfo`.
#[derive(Debug, PartialEq, Deserialize, TS)]
pub struct Owner {
    pub path: String,
    pub source: String,
    /// `user`, `project`, or `temporary` for `-e`.
    pub scope: String,
    /// `package` or `top-level`.
    pub origin: String,
}
