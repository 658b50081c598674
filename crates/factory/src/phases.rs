//! Phase definitions: the built-in ones, overridden by the user's files.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use thresh_host::Call;
use thresh_host::definitions::{self, Catalog, FrontMatter, Keys, ParseError};

use crate::machine::Phase;
use crate::messages::ACP_PROVIDER;

macro_rules! embedded {
    ($before:literal, [$($name:literal),*], $after:literal) => {
        &[$(($name, include_str!(concat!("../../../assets/", $before, $name, $after)))),*]
    };
}

/// The name and text of each built-in phase, in the order of the `thresh deploy` prompts.
pub const BUILT_IN: &[(&str, &str)] = embedded!(
    "phases/",
    [
        "feature-factory",
        "architect",
        "experience",
        "planning",
        "fast-building",
        "building",
        "advanced-building",
        "code-reviewing",
        "documenting",
        "full-reviewing"
    ],
    ".md"
);
const SKILLS: &[(&str, &str)] =
    embedded!("phase-skills/", ["debugging", "findings", "testing", "working-tree"], "/SKILL.md");

pub type Definition = definitions::Definition<PhaseKeys>;

#[derive(Debug, Clone, PartialEq)]
pub struct PhaseKeys {
    pub runtime: Runtime,
    pub acp_agent: Option<String>,
    pub acp_format: AcpFormat,
    /// The ACP agent's context window in tokens.
    pub context_window: Option<NonZeroU32>,
    pub workflow_phase: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Native,
    Acp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AcpFormat {
    #[default]
    Text,
    Json,
}

impl Keys for PhaseKeys {
    fn read(front: &mut FrontMatter) -> Result<Self, ParseError> {
        let acp_agent = front.read_string("acp_agent")?;
        let implied = if acp_agent.is_some() { Runtime::Acp } else { Runtime::Native };
        let parse_token_count = |value: serde_json::Value| {
            let text = value.to_string().replace(['"', '_', ','], "");
            text.parse().map_err(|_| "expected a positive whole number of tokens, such as 128000".to_owned())
        };
        let parse_boolean = |value: serde_json::Value| match value.to_string().trim_matches('"').to_lowercase().as_str()
        {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err("expected true or false".to_owned()),
        };
        Ok(Self {
            runtime: front.read_enum("runtime")?.unwrap_or(implied),
            acp_agent,
            acp_format: front.read_enum("acp_format")?.unwrap_or_default(),
            context_window: front.read("context_window", parse_token_count)?,
            workflow_phase: front.read("workflow_phase", parse_boolean)?,
        })
    }
}

pub fn get_phase_directory(agent_directory: &Path) -> PathBuf {
    agent_directory.join("ff-phases")
}

pub fn list_phase_names(call: &Call) -> Vec<String> {
    Phases::load(&call.session.agent_dir).all().iter().map(|phase| phase.name.clone()).collect()
}

pub struct Phases(Catalog<PhaseKeys>);

impl Phases {
    pub fn load(agent_directory: &Path) -> Self {
        let mut catalog = definitions::load_catalog(BUILT_IN, &[&get_phase_directory(agent_directory)]);
        catalog.definitions.iter_mut().filter(|definition| definition.prompt.is_empty()).for_each(fill_from_built_in);
        Self(catalog)
    }

    pub fn get(&self, name: &str) -> Result<&Definition> {
        self.0.get("phase", name)
    }

    pub fn all(&self) -> &[Definition] {
        &self.0.definitions
    }

    /// Returns one message with a path and a hint for each problem in the phase files.
    pub fn list_problems(&self, cwd: &Path) -> Vec<String> {
        self.0.list_problems().iter().map(ToString::to_string).chain(self.validate_definitions(cwd)).collect()
    }

    /// Validates the definitions that were parsed successfully.
    fn validate_definitions(&self, cwd: &Path) -> impl Iterator<Item = String> {
        self.all().iter().flat_map(move |phase| {
            let is_routed = Phase::ALL.iter().any(|routed| self.get(routed.name()).is_ok_and(|found| found == phase));
            let errors = [
                expand_instructions(phase).err().map(|error| error.to_string()),
                get_acp_target(phase)
                    .and_then(|(agent, _)| thresh_acp::Agent::find(agent, cwd).err())
                    .map(|error| error.to_string()),
                (phase.keys.workflow_phase == Some(true) && !is_routed).then(|| {
                    format!("only the five workflow phases are routed to; run this one with /ff-phase {}", phase.name)
                }),
            ];
            errors.into_iter().flatten().map(|error| format!("{}: {error}", describe_source(phase)))
        })
    }
}

/// Copies the prompt, and any unset tools and thinking level, from the built-in phase with the name of `file`.
fn fill_from_built_in(file: &mut Definition) {
    let is_named = |name: &str| name.eq_ignore_ascii_case(&file.stem) || name.eq_ignore_ascii_case(&file.name);
    let found = BUILT_IN.iter().find(|(name, _)| is_named(name));
    if let Some(Ok(built_in)) = found.map(|(name, text)| definitions::parse::<PhaseKeys>(name, text)) {
        file.prompt = built_in.prompt;
        file.tools = file.tools.take().or(built_in.tools);
        file.thinking = file.thinking.or(built_in.thinking);
    }
}

/// Returns the path of `phase`, or its name if it is built in, for error messages.
pub fn describe_source(phase: &Definition) -> String {
    phase.path.as_ref().map_or_else(|| format!("the {} phase", phase.name), |path| path.display().to_string())
}

/// Returns the agent and model of an ACP phase. Without `acp_agent`, a `model` that names an agent selects that agent.
/// `model` may also be the name that Pi shows during the phase, `feature-factory-acp/<agent>[/<model>]`.
pub fn get_acp_target(phase: &Definition) -> Option<(&str, Option<&str>)> {
    let is_agent = |model: &str| thresh_acp::agent_names().any(|name| name.eq_ignore_ascii_case(model));
    let model = phase.model.as_deref().filter(|model| !model.eq_ignore_ascii_case("inherit"));
    if let Some((provider, id)) = model.and_then(|model| model.split_once('/'))
        && provider.eq_ignore_ascii_case(ACP_PROVIDER)
    {
        let (agent, model) = id.split_once('/').map_or((id, None), |(agent, model)| (agent, Some(model)));
        return Some((phase.keys.acp_agent.as_deref().unwrap_or(agent), model));
    }
    (phase.keys.runtime == Runtime::Acp).then(|| match (phase.keys.acp_agent.as_deref(), model) {
        (None, Some(model)) if is_agent(model) => (model, None),
        (agent, model) => (agent.unwrap_or(thresh_acp::DEFAULT_AGENT), model),
    })
}

/// Returns the prompt of `phase` with each `{{skill: name}}` line replaced by that skill's text.
pub fn expand_instructions(phase: &Definition) -> Result<String> {
    anyhow::ensure!(!phase.prompt.is_empty(), "it has no instructions after its front matter");
    let expand_line = |line: &str| {
        let Some(name) = line.trim().strip_circumfix("{{skill:", "}}") else {
            return Ok(line.to_owned());
        };
        let (_, skill) =
            SKILLS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())).with_context(|| {
                let known: Vec<&str> = SKILLS.iter().map(|(known, _)| *known).collect();
                format!("there is no skill \"{}\". Available: {}", name.trim(), known.join(", "))
            })?;
        Ok(FrontMatter::split(skill)?.1)
    };
    Ok(phase.prompt.lines().map(expand_line).collect::<Result<Vec<_>>>()?.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load_phases(files: &[(&str, &str)]) -> Phases {
        let agent_directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(get_phase_directory(agent_directory.path())).unwrap();
        for (name, text) in files {
            std::fs::write(get_phase_directory(agent_directory.path()).join(name), text).unwrap();
        }
        Phases::load(agent_directory.path())
    }

    #[test]
    fn all_ten_built_in_phases_are_valid() {
        let phases = load_phases(&[]);
        assert_eq!((phases.all().len(), phases.list_problems(Path::new("."))), (10, vec![]));
        let routed = phases.all().iter().filter(|phase| phase.keys.workflow_phase == Some(true));
        assert_eq!(routed.map(|phase| phase.name.as_str()).collect::<Vec<_>>(), Phase::ALL.map(Phase::name));
        assert!(expand_instructions(phases.get("building").unwrap()).unwrap().contains("\nTests:\n- Follow"));
    }

    #[test]
    fn front_matter_overrides_keys_and_a_body_replaces_the_phase() {
        let phases = load_phases(&[
            ("Planning.md", "\u{feff}---\r\nRuntime: ACP\r\nmodel: gemini\r\ncontext-window: \"128,000\"\r\n---\r\n"),
            ("documenting.md", "Mine.\n{{skill: none}}"),
        ]);
        let (planning, documenting) = (phases.get("planning").unwrap(), phases.get("documenting").unwrap());
        assert!(planning.prompt.starts_with("Plan the change") && planning.tools.is_some());
        assert_eq!(
            (get_acp_target(planning), planning.keys.context_window),
            (Some(("gemini", None)), NonZeroU32::new(128_000))
        );
        assert_eq!(documenting.tools, None);
        assert!(expand_instructions(documenting).unwrap_err().to_string().starts_with("there is no skill \"none\""));
    }
}
