//! The parent's tool restrictions, which its children inherit.

use thresh_host::agent_runtime::POWERSHELL_TOOL;
use thresh_host::expand;

use super::messages::{ParentPi, PiFlags};

/// Pi's search tools are inactive by default, so only the absence of these tools indicates a restriction.
const MUTATING_TOOLS: [&str; 4] = ["bash", POWERSHELL_TOOL, "edit", "write"];

/// Returns the tools that a flag, a setting or an extension, such as a planning mode, has disabled.
pub(super) fn list_disabled_tools(parent: &ParentPi) -> Vec<String> {
    let removed_tools = parent.flags.tools.iter().flatten().filter_map(|entry| entry.strip_prefix('-'));
    let is_inactive = |name: &&str| !parent.tools.active.iter().any(|tool| tool == name);
    MUTATING_TOOLS.into_iter().chain(removed_tools).filter(is_inactive).map(String::from).collect()
}

/// Returns the arguments that repeat the parent's tool selection. Pi treats a list of plain names as an allowlist.
pub(super) fn build_tool_arguments(flags: &PiFlags) -> Vec<String> {
    let switches = [("--no-tools", flags.no_tools), ("--no-builtin-tools", flags.no_builtin_tools)];
    let mut arguments: Vec<String> =
        switches.into_iter().filter(|(_, value)| *value == Some(true)).map(|(flag, _)| flag.into()).collect();
    if let Some(tools) = &flags.tools {
        let list = tools.join(",");
        let list = if list.starts_with(['+', '-']) { list } else { format!("{list},{}", expand::TOOL) };
        arguments.extend(["--tools".into(), list]);
    }
    arguments
}
