//! A step with its agent, directory and model resolved.

use std::path::PathBuf;

use thresh_host::agent_runtime::{ChildConfig, POWERSHELL_TOOL, SUBAGENT_TOOL, ToolSet};
use thresh_host::definitions::partition_tools;
use thresh_host::{Model, expand};

use crate::agents::Agent;
use crate::grant::Grant;

const PROMPT_PREFIX: &str = "You are working as a subagent: another agent gave you this task, and nobody can answer \
    questions. It gets only your final message, so make that complete in itself, and name files and lines there.";

#[derive(Clone)]
pub(crate) struct Job {
    pub agent: Agent,
    pub cwd: PathBuf,
    /// If `cwd` is in a worktree, the directory that it is a copy of.
    pub original_cwd: Option<PathBuf>,
    pub model: Model,
    pub thinking: Option<String>,
    pub denied_tools: Vec<String>,
    pub grant: Option<Grant>,
    pub is_project_agent: bool,
}

impl Job {
    pub(crate) fn can_modify_files(&self) -> bool {
        let mut tools = ["bash", POWERSHELL_TOOL, "edit", "write", SUBAGENT_TOOL].into_iter();
        self.agent.tools.is_none() || tools.any(|tool| self.declares_tool(tool))
    }

    /// Returns true if the `tools` key of the agent's definition contains `tool`.
    pub(crate) fn declares_tool(&self, tool: &str) -> bool {
        self.agent.tools.iter().flatten().any(|name| name.eq_ignore_ascii_case(tool))
    }

    /// Returns the configuration for a child that has `child_tools`, and notes on the unknown and the denied tools.
    pub(crate) fn build_config(&self, child_tools: &ToolSet) -> (ChildConfig, Vec<String>) {
        let requested_tools = self.agent.tools.as_ref().unwrap_or(&child_tools.active);
        let (mut tools, mut unknown_tools) = partition_tools(requested_tools, &child_tools.all);
        tools.retain(|tool| !self.denied_tools.contains(tool));
        unknown_tools.retain(|name| !self.denied_tools.iter().any(|tool| tool.eq_ignore_ascii_case(name)));
        let is_expected =
            |tool: &&String| self.declares_tool(tool) || self.agent.tools.is_none() && *tool != POWERSHELL_TOOL;
        let missing_tools: Vec<String> = self.denied_tools.iter().filter(is_expected).cloned().collect();
        let notes = [
            ("its definition names tools that this session does not have", &unknown_tools),
            ("like this session, it had these tools disabled (thresh.subagents.inheritToolLimits)", &missing_tools),
        ];
        let notes = notes.into_iter().filter(|(_, names)| !names.is_empty());
        let notes = notes.map(|(note, names)| format!("{note}: {}", names.join(", "))).collect();
        if !tools.is_empty() && !self.declares_tool(expand::TOOL) && self.agent.tools.is_some() {
            tools.push(expand::TOOL.into());
        }
        // An MCP server may still be connecting, and Pi ignores a name until a tool with that name is registered.
        tools.extend(unknown_tools);
        tools.retain(|tool| tool != SUBAGENT_TOOL || self.grant.is_some());
        let config = ChildConfig {
            provider: self.model.provider.clone(),
            model: self.model.id.clone(),
            thinking: self.thinking.clone(),
            prompt: format!("{PROMPT_PREFIX}\n\n{}", self.agent.prompt),
            tools,
            is_tool_list_fixed: self.agent.tools.is_some(),
            denied_tools: self.denied_tools.clone(),
            grant: self.grant.as_ref().and_then(|grant| serde_json::to_string(grant).ok()),
            output_directory: None,
        };
        (config, notes)
    }
}
