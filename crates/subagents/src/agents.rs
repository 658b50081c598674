//! Loads agent definitions and lists them in the tool's description.

use std::path::{Path, PathBuf};

use thresh_host::Call;
use thresh_host::Level;
use thresh_host::definitions::{self, Catalog, Definition};
use thresh_text::truncate_to_line;

use crate::feature::INTRODUCTION;
use crate::request::Scope;

pub(crate) type Agent = Definition<()>;

const BUILT_IN_AGENTS: [(&str, &str); 4] = [
    ("scout", include_str!("../../../assets/agents/scout.md")),
    ("planner", include_str!("../../../assets/agents/planner.md")),
    ("worker", include_str!("../../../assets/agents/worker.md")),
    ("reviewer", include_str!("../../../assets/agents/reviewer.md")),
];

/// The user's and the project's directories of agent definitions.
pub(crate) struct AgentDirectories {
    user: PathBuf,
    pub project: Option<PathBuf>,
}

impl AgentDirectories {
    /// The project's directory is the nearest `.pi/agents` at or above `cwd`.
    pub(crate) fn new(agent_dir: &Path, cwd: &Path) -> Self {
        let user = agent_dir.join("agents");
        let project =
            cwd.ancestors().map(|directory| directory.join(".pi").join("agents")).find(|directory| directory.is_dir());
        Self { project: project.filter(|project| *project != user), user }
    }

    pub(crate) fn load_catalog(&self, scope: Scope) -> Catalog<()> {
        let user = (scope != Scope::Project).then_some(&*self.user);
        let project = self.project.as_deref().filter(|_| scope != Scope::User);
        let directories: Vec<&Path> = user.into_iter().chain(project).collect();
        definitions::load_catalog(if user.is_some() { &BUILT_IN_AGENTS } else { &[] }, &directories)
    }

    pub(crate) fn is_project_agent(&self, agent: &Agent) -> bool {
        agent.path.as_deref().is_some_and(|path| path.parent() == self.project.as_deref())
    }
}

/// Returns the tool's description. It excludes project agents, whose text the user has not approved.
pub fn describe_tool(call: &Call) -> String {
    let catalog = AgentDirectories::new(&call.session.agent_dir, &call.session.cwd).load_catalog(Scope::User);
    for problem in &catalog.problems {
        call.host.notify(Level::Warning, &format!("Agent not loaded: {problem}"));
    }
    format_description(&catalog.definitions)
}

/// Every request contains the result, so all `agents` share `MAX_TOTAL_CHARS`.
fn format_description(agents: &[Agent]) -> String {
    const MAX_TOTAL_CHARS: usize = 2400;
    const MAX_SUMMARY_CHARS: usize = 200;
    const MIN_SUMMARY_CHARS: usize = 40;
    let max_chars = (MAX_TOTAL_CHARS / agents.len().max(1)).min(MAX_SUMMARY_CHARS);
    let format_line = |agent: &Agent| match truncate_to_line(&agent.description, max_chars) {
        summary if summary.is_empty() || max_chars < MIN_SUMMARY_CHARS => format!("\n{}", agent.name),
        summary => format!("\n{}: {summary}", agent.name),
    };
    std::iter::once(INTRODUCTION.to_owned()).chain(agents.iter().map(format_line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_static_description_matches_the_built_in_definitions() {
        let catalog = definitions::load_catalog(&BUILT_IN_AGENTS, &[]);
        assert_eq!(catalog.list_problems(), []);
        assert_eq!(format_description(&catalog.definitions), crate::describe_feature().tools[0].description);
    }

    #[test]
    fn the_description_names_every_agent_within_its_size_limit() {
        let text = format!("---\ndescription: {}\n---", "word ".repeat(500));
        for agent_count in [10, 50, 200] {
            let agents: Vec<Agent> =
                (0..agent_count).map(|index| definitions::parse(&format!("a{index}"), &text).unwrap()).collect();
            let description = format_description(&agents);
            assert_eq!(description.lines().count(), agent_count + 1);
            assert!(description.len() - INTRODUCTION.len() < 2850, "{}", description.len());
        }
    }
}
