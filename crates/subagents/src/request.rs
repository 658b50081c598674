//! Parses and validates the tool's arguments.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use thresh_os::paths::resolve_path;

const PREVIOUS_PLACEHOLDER: &str = "{previous}";

// Unknown keys are ignored. That includes `confirmProjectAgents`, because the model cannot waive the confirmation.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    agent: Option<String>,
    pub(crate) task: Option<String>,
    tasks: Option<Vec<Step>>,
    chain: Option<Vec<Step>>,
    cwd: Option<String>,
    agent_scope: Option<Scope>,
    model: Option<String>,
    pub(crate) background: Option<bool>,
    worktree: Option<bool>,
    fork: Option<bool>,
    pub(crate) action: Option<Action>,
    pub(crate) id: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    #[default]
    Start,
    List,
    Wait,
    Message,
    Stop,
    Apply,
    Discard,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Request {
    pub mode: Mode,
    pub steps: Vec<Step>,
    pub scope: Scope,
    pub is_background: bool,
    pub has_worktree: bool,
    pub inherits_conversation: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Single,
    Parallel,
    Chain,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub(crate) struct Step {
    pub agent: String,
    pub task: String,
    // Accepted, but omitted from the schema to save tokens.
    #[schemars(skip)]
    pub cwd: Option<String>,
    #[schemars(skip)]
    pub model: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    #[default]
    User,
    Project,
    Both,
}

impl Arguments {
    /// Accepts incomplete steps. Some models fill every parameter, so an empty value counts as absent.
    pub(crate) fn into_partial_request(self) -> Result<Request> {
        let filter_blank = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let filter_empty = |steps: Option<Vec<Step>>| steps.filter(|steps| !steps.is_empty());
        let (mode, mut steps) = match (filter_blank(self.task), filter_empty(self.tasks), filter_empty(self.chain)) {
            (task, None, None) => {
                let (agent, task) = (self.agent.unwrap_or_default(), task.unwrap_or_default());
                (Mode::Single, vec![Step { agent, task, ..Step::default() }])
            }
            (None, Some(steps), None) => (Mode::Parallel, steps),
            (None, None, Some(steps)) => (Mode::Chain, steps),
            _ => bail!("give only one of: agent and task, tasks, chain"),
        };
        for step in &mut steps {
            step.cwd = filter_blank(step.cwd.take()).or_else(|| filter_blank(self.cwd.clone()));
            step.model = filter_blank(step.model.take()).or_else(|| filter_blank(self.model.clone()));
        }
        Ok(Request {
            mode,
            steps,
            scope: self.agent_scope.unwrap_or_default(),
            is_background: self.background == Some(true),
            has_worktree: self.worktree == Some(true),
            inherits_conversation: self.fork == Some(true),
        })
    }

    pub(crate) fn into_request(self) -> Result<Request> {
        let names_run = self.id.as_deref().is_some_and(|id| !id.trim().is_empty());
        let request = self.into_partial_request()?;
        ensure!(!names_run || !request.steps[0].agent.trim().is_empty(), "id needs an action, such as message or wait");
        for (index, step) in request.steps.iter().enumerate() {
            let is_complete = !step.agent.trim().is_empty() && !step.task.trim().is_empty();
            ensure!(is_complete || request.mode != Mode::Single, "give agent and task, or tasks, or chain");
            ensure!(is_complete, "entry {} needs both an agent and a task", index + 1);
        }
        Ok(request)
    }
}

/// Resolves `requested_cwd`. Returns `session_cwd` unchanged for any path that resolves to it.
pub(crate) fn resolve_cwd(session_cwd: &Path, requested_cwd: Option<&str>) -> Result<PathBuf> {
    let Some(requested_cwd) = requested_cwd else { return Ok(session_cwd.to_owned()) };
    let directory = resolve_path(requested_cwd, session_cwd);
    ensure!(directory.is_dir(), "cwd {} is not a directory", directory.display());
    Ok(if directory == resolve_path(".", session_cwd) { session_cwd.to_owned() } else { directory })
}

/// Substitutes in one pass, so that no part of `answer` is interpreted as a placeholder or a pattern.
pub(crate) fn substitute_previous(task: &str, answer: &str) -> String {
    task.replace(PREVIOUS_PLACEHOLDER, answer)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse_request(arguments: Value) -> Result<Request> {
        serde_json::from_value::<Arguments>(arguments)?.into_request()
    }

    #[test]
    fn empty_parameters_count_as_absent() {
        let step = json!({ "agent": "a", "task": "t" });
        let request =
            parse_request(json!({ "agent": "", "task": " ", "tasks": [], "chain": [step], "cwd": "sub" })).unwrap();
        let steps = vec![Step { agent: "a".into(), task: "t".into(), cwd: Some("sub".into()), model: None }];
        assert_eq!(request, Request { mode: Mode::Chain, steps, ..Request::default() });
    }

    #[test]
    fn confirm_project_agents_is_accepted_but_not_in_the_schema() {
        let request = parse_request(json!({ "agent": "a", "task": "t", "confirmProjectAgents": false })).unwrap();
        assert_eq!(request, parse_request(json!({ "agent": "a", "task": "t" })).unwrap());
        assert_eq!(crate::describe_feature().tools[0].parameters["properties"].get("confirmProjectAgents"), None);
    }

    #[test]
    fn ambiguous_or_incomplete_arguments_are_rejected() {
        let get_error = |arguments| parse_request(arguments).unwrap_err().to_string();
        let step = json!({ "agent": "a", "task": "t" });
        assert_eq!(get_error(json!({ "agent": "a" })), "give agent and task, or tasks, or chain");
        assert_eq!(
            get_error(json!({ "task": "t", "tasks": [step] })),
            "give only one of: agent and task, tasks, chain"
        );
        assert_eq!(get_error(json!({ "tasks": [step, { "agent": "a" }] })), "entry 2 needs both an agent and a task");
    }
}
