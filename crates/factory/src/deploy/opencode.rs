//! Converts OpenCode agent files to phase files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use thresh_host::definitions::{FrontMatter, Thinking};
use thresh_os::environment::expand_home;
use thresh_os::files::read_optional;
use walkdir::WalkDir;

use super::file::format_yaml_scalar;
use super::permissions::{self, compute_grant, parse_rules};
use crate::machine::Phase;

pub const OPENCODE_DIRECTORY: &str = "~/.config/opencode";
const MAX_DEPTH: usize = 8;

const AGENT_DIRECTORIES: [&str; 2] = ["agent", "agents"];
/// In order of increasing precedence.
const CONFIG_FILES: [&str; 3] = ["config.json", "opencode.json", "opencode.jsonc"];
/// OpenCode's built-in agents that cannot edit. A file of the same name inherits that.
const READ_ONLY_AGENTS: [&str; 2] = ["plan", "explore"];

struct ImportedPhase {
    text: String,
    notes: Vec<String>,
}

/// Returns phase files by name, from `directory`'s `agents/` and `agent/`, or else from `directory` itself.
/// Adds a line to `notes` for each withheld tool, and to `problems` for each file that is not imported.
pub(super) fn import_agents(
    directory: &Path,
    notes: &mut Vec<String>,
    problems: &mut Vec<String>,
) -> Result<BTreeMap<String, String>> {
    ensure!(
        directory.is_dir(),
        "{} is not a directory; pass the directory of your OpenCode agents to --from",
        directory.display()
    );
    let configs = read_configs(directory)?;
    let subdirectories: Vec<_> = AGENT_DIRECTORIES
        .iter()
        .map(|name| directory.join(name))
        .filter(|subdirectories| subdirectories.is_dir())
        .collect();
    let (directories, depth) =
        if subdirectories.is_empty() { (vec![directory.to_owned()], 1) } else { (subdirectories, MAX_DEPTH) };
    let mut imports = BTreeMap::new();
    for directory in directories {
        for entry in WalkDir::new(&directory).follow_links(true).max_depth(depth).sort_by_file_name() {
            let Ok(path) = entry.map(|entry| entry.into_path()).map_err(|error| problems.push(error.to_string()))
            else {
                continue;
            };
            let stem = path.strip_prefix(&directory)?.with_extension("");
            let name = stem.iter().map(|part| part.to_string_lossy().to_lowercase()).collect::<Vec<_>>().join("-");
            let is_markdown =
                path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) && path.is_file();
            // AGENTS.md contains OpenCode's rules, not an agent definition.
            if is_markdown && !name.starts_with('.') && !["agents", "readme"].contains(&name.as_str()) {
                match std::fs::read_to_string(&path)
                    .map_err(Into::into)
                    .and_then(|text| convert_agent(&name, &text, &configs))
                {
                    Ok(None) => {}
                    Ok(Some(phase)) => {
                        notes.extend(phase.notes.iter().map(|note| format!("{name}: {note}")));
                        imports.insert(name, phase.text);
                    }
                    Err(error) => problems.push(format!("{} was not imported: {error:#}", path.display())),
                }
            }
        }
    }
    ensure!(!(imports.is_empty() && problems.is_empty()), "{} contains no OpenCode agent files", directory.display());
    Ok(imports)
}

/// Reads the configuration files that apply to the agents in `directory`, in order of increasing precedence.
fn read_configs(directory: &Path) -> Result<Vec<Value>> {
    let mut directories = vec![std::path::absolute(directory)?];
    while let Some(last) = directories.last()
        && last
            .file_name()
            .is_some_and(|name| name == ".opencode" || AGENT_DIRECTORIES.iter().any(|known| name == *known))
    {
        directories.push(last.parent().unwrap_or(last).to_owned());
    }
    let global_directory = expand_home(Path::new(OPENCODE_DIRECTORY));
    if !directories.contains(&global_directory) {
        directories.push(global_directory);
    }
    let mut configs = Vec::new();
    for path in directories.iter().rev().flat_map(|directory| CONFIG_FILES.map(|name| directory.join(name))) {
        let read_config = || -> Result<Option<Value>> {
            let text = read_optional(&path)?.unwrap_or_default();
            Ok(jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())?)
        };
        let context = || format!("nothing was imported, because the permissions in {} cannot be read", path.display());
        configs.extend(read_config().with_context(context)?);
    }
    Ok(configs)
}

/// Converts an agent file that no configuration file applies to.
pub fn convert_opencode(name: &str, text: &str) -> Result<Option<String>> {
    Ok(convert_agent(name, text, &[])?.map(|phase| phase.text))
}

/// Returns `None` for an agent that is disabled, or has no prompt of its own.
fn convert_agent(name: &str, text: &str, configs: &[Value]) -> Result<Option<ImportedPhase>> {
    let (mut front, prompt) = FrontMatter::split(text)?;
    let mut own_config = json!({});
    for key in permissions::KEYS.into_iter().chain(["disable", "disabled"]) {
        own_config[key] = front.get(key)?.unwrap_or_default();
    }
    // `name` in the front matter replaces the file name as the agent's key.
    let keys = [Some(name.to_owned()), front.read_string("name")?.map(|name| name.to_lowercase().replace('/', "-"))];
    let agent_configs: Vec<&Value> = (configs.iter())
        .flat_map(|config| ["agent", "agents", "mode"].map(|key| config[key].as_object()))
        .flatten()
        .flatten()
        .filter(|(key, _)| keys.contains(&Some(key.to_lowercase().replace('/', "-"))))
        .map(|(_, config)| config)
        .chain([&own_config])
        .collect();
    let is_disabled =
        agent_configs.iter().rev().find_map(|config| config["disable"].as_bool().or(config["disabled"].as_bool()));
    if prompt.is_empty() || is_disabled == Some(true) {
        return Ok(None);
    }
    let mut lines = vec![format!("name: {}", format_yaml_scalar(name))];
    lines.extend(front.read_string("description")?.map(|text| format!("description: {}", format_yaml_scalar(&text))));
    let model = front.read_string("model")?.unwrap_or_default();
    let (model, variant) = model.split_once('#').unwrap_or((&model, ""));
    lines.extend((!model.is_empty()).then(|| format!("model: {}", format_yaml_scalar(model))));
    let levels = [Some(variant.to_owned()), front.read_string("variant")?, front.read_string("reasoningeffort")?];
    let thinking = levels.into_iter().flatten().find_map(|level| Thinking::from_name(&level));
    lines.extend(thinking.map(|level| format!("thinking: {level}")));

    let built_in_config = json!({ "permission": READ_ONLY_AGENTS.contains(&name).then(|| json!({ "edit": "deny" })) });
    let global_configs: Vec<&Value> = configs.iter().collect();
    let rules = [parse_rules(&[&built_in_config])?, parse_rules(&global_configs)?, parse_rules(&agent_configs)?];
    let grant = compute_grant(&rules.concat());
    lines.extend(grant.as_ref().map(|grant| format!("tools: [{}]", grant.tools.join(", "))));
    lines.push(format!("workflow_phase: {}", Phase::ALL.iter().any(|phase| phase.name() == name)));
    let text = format!("---\n{}\n---\n{prompt}\n", lines.join("\n"));
    Ok(Some(ImportedPhase { text, notes: grant.map(|grant| grant.notes).unwrap_or_default() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_each_syntax_for_denying_a_tool() {
        for denial in [
            "tools:\n  write: false\n  edit: false\n  bash: false",
            "permission:\n  edit: deny\n  bash:\n    \"*\": deny\n    \"git diff\": allow",
            "permissions:\n  - {action: edit, resource: \"*\", effect: deny}\n  - {action: shell, resource: \"*\", effect: deny}",
        ] {
            let text =
                format!("---\ndescription: 'Looks: twice'\nmode: subagent\nmodel: a/b#high\n{denial}\n---\nReview.");
            let expected = "---\nname: code-reviewing\ndescription: \"Looks: twice\"\nmodel: a/b\nthinking: high\n\
                            tools: [read, grep, find, ls, web_search, web_fetch]\nworkflow_phase: true\n---\nReview.\n";
            assert_eq!(convert_opencode("code-reviewing", &text).unwrap().as_deref(), Some(expected));
        }
        assert_eq!(convert_opencode("off", "---\ndisable: true\n---\nText").unwrap(), None);
        assert!(convert_opencode("odd", "---\ntools: read, grep\n---\nText").is_err());
    }
}
