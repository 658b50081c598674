//! Reports each agent's resolved configuration and its problems, for `/subagent-config` and the doctor.

use anyhow::Result;
use thresh_host::Call;
use thresh_host::definitions::partition_tools;
use thresh_host::models::{ModelCatalog, Resolver};
use thresh_text::format::pluralize;
use thresh_text::format_suggestion;

use crate::agents::{Agent, AgentDirectories};
use crate::request::Scope;
use crate::settings::SubagentsSettings;

#[derive(Default)]
struct ConfigurationReport {
    preference: String,
    /// One paragraph for each built-in or user agent.
    user_agents: Vec<String>,
    project_agents: Vec<String>,
    problems: Vec<String>,
}

pub fn format_configuration(call: &Call) -> Result<String> {
    let SubagentsSettings { concurrency, timeout_seconds, max_runs, max_depth, .. } = call.read_settings()?;
    let ConfigurationReport { preference, user_agents, project_agents, problems } = ConfigurationReport::collect(call)?;
    let mut text = format!(
        "{preference}\nLimits: {concurrency} at a time, {timeout_seconds} s each, {max_runs} runs a call, depth {max_depth}"
    );
    for (heading, items) in [("Agents", user_agents), ("The project's agents", project_agents), ("Problems", problems)]
    {
        if !items.is_empty() {
            text += &format!("\n\n{heading}\n  {}", items.join("\n  "));
        }
    }
    Ok(text)
}

/// Returns the summary lines and the problems for the doctor. Starts no child.
pub fn diagnose_configuration(call: &Call) -> (Vec<String>, Vec<String>) {
    match ConfigurationReport::collect(call) {
        Ok(ConfigurationReport { user_agents, project_agents, problems, .. }) => {
            let project_count =
                (!project_agents.is_empty()).then(|| format!("{} in the project", project_agents.len()));
            ([pluralize(user_agents.len() as u64, "agent")].into_iter().chain(project_count).collect(), problems)
        }
        Err(error) => (vec![], vec![format!("{error:#}")]),
    }
}

impl ConfigurationReport {
    fn collect(call: &Call) -> Result<Self> {
        let models = ModelCatalog::load_all(call)?;
        let (resolver, tools) =
            (models.create_resolver(call), call.host.create_launcher(call, false)?.describe_parent().tools.all);
        let preference = match resolver.preferred {
            [] => "Provider preference: none. Set it with --subagent-providers or subagentProviderPreference.".into(),
            providers => format!("Provider preference: {} (from {})", providers.join(", "), models.preference.source),
        };
        let problems = resolver.preferred.iter().filter_map(|name| find_provider_problem(name, &resolver)).collect();
        let mut report = Self { preference, problems, ..Self::default() };
        let directories = AgentDirectories::new(&call.session.agent_dir, &call.session.cwd);
        [report.user_agents, report.project_agents] = [Scope::User, Scope::Project].map(|scope| {
            let catalog = directories.load_catalog(scope);
            report.problems.extend(catalog.list_problems().iter().map(ToString::to_string));
            catalog.definitions.iter().map(|agent| report.describe_agent(agent, &resolver, &tools)).collect()
        });
        Ok(report)
    }

    fn describe_agent(&mut self, agent: &Agent, resolver: &Resolver, existing_tools: &[String]) -> String {
        let name = &agent.name;
        let model = match resolver.resolve(agent.model.as_deref()) {
            Ok(resolved) => format!("{} ({})", resolved.model.format_full_name(), resolved.reason),
            Err(error) => {
                self.problems.push(format!("{name}: {error}"));
                "none".into()
            }
        };
        // A built-in agent whose tools `--tools` has restricted is not a problem.
        let declared_tools = agent.tools.as_deref().filter(|_| agent.path.is_some()).unwrap_or_default();
        for unknown_tool in partition_tools(declared_tools, existing_tools).1 {
            let hint = format_suggestion(&unknown_tool, existing_tools.iter().map(String::as_str));
            self.problems.push(format!("{name}: this session has no tool \"{unknown_tool}\"{hint}"));
        }
        let tools = match agent.tools.as_deref() {
            None => "Pi's default ones".into(),
            Some([]) => "none".into(),
            Some(tools) => tools.join(", "),
        };
        let origin = agent.path.as_ref().map_or("built in".into(), |path| path.display().to_string());
        format!("{name} ({origin})\n    model: {model}\n    tools: {tools}")
    }
}

fn find_provider_problem(name: &str, resolver: &Resolver) -> Option<String> {
    let mut models = resolver.catalog.iter().filter(|model| model.provider.eq_ignore_ascii_case(name)).peekable();
    if models.peek().is_none() {
        let hint = format_suggestion(name, resolver.catalog.iter().map(|model| model.provider.as_str()));
        return Some(format!("the preferred provider \"{name}\" is unknown to Pi{hint}"));
    }
    let has_credentials = models.any(|model| model.has_credentials);
    (!has_credentials).then(|| format!("the preferred provider \"{name}\" has no credentials; sign in with /login"))
}
