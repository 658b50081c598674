//! Lists the valid values of a phase's `model` key, and validates that key.

use std::cell::LazyCell;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use thresh_acp::{Agent, Session};
use thresh_host::Model;
use thresh_host::models::{Resolver, suggest_names};
use thresh_os::CancellationToken;
use thresh_os::RunLimits;
use thresh_text::format::pluralize;
use thresh_text::terminal::strip_control_sequences;

use crate::phases::{Phases, describe_source, get_acp_target};

/// Returns the models that have credentials. Runs `pi --list-models`, because only Pi has the full catalog.
fn load_native_models() -> Result<Vec<Model>> {
    let mut pi = thresh_os::create_command("pi");
    pi.arg("--list-models");
    let limits = RunLimits { timeout: Duration::from_secs(60), max_output_bytes: 8 << 20 };
    let result = thresh_os::run_command(pi, b"", limits, &CancellationToken::new())
        .context("native models come from Pi, which must be on PATH")?;
    ensure!(result.is_success(), "`pi --list-models` failed: {}", result.stderr.to_string_lossy().trim());
    let table = strip_control_sequences(&result.stdout.to_string_lossy());
    let parse_row = |line: &str| {
        let mut cells = line.split_whitespace().map(str::to_owned);
        Some(Model { provider: cells.next()?, id: cells.next()?, has_credentials: true, ..Model::default() })
    };
    let rows = table.lines().filter_map(parse_row);
    Ok(rows.skip_while(|row| row.format_full_name() != "provider/model").skip(1).collect())
}

/// Pi's models, loaded on first use.
pub(super) struct NativeCatalog(LazyCell<Result<Vec<Model>>>);

impl NativeCatalog {
    pub(super) fn new() -> Self {
        Self(LazyCell::new(load_native_models))
    }

    /// Returns why `name` cannot be used, or `None` if it can. Fails if Pi cannot list its models.
    pub(super) fn find_problem(&self, name: &str) -> Result<Option<String>> {
        let session = Some(&Model::default());
        let is_resolved = |catalog: &[Model]| Resolver { catalog, session, preferred: &[] }.resolve(Some(name)).is_ok();
        // `inherit` and `fast` resolve without a catalog.
        if is_resolved(&[]) {
            return Ok(None);
        }
        let catalog = self.0.as_ref().map_err(|error| anyhow!("the model \"{name}\" was not checked: {error:#}"))?;
        let format_hint = || match suggest_names(name, catalog).join(", ") {
            names if names.is_empty() => "; see --list-native-models".to_owned(),
            names => format!(". Did you mean {names}?"),
        };
        Ok((!is_resolved(catalog))
            .then(|| format!("the model \"{name}\" is unknown or has no credentials{}", format_hint())))
    }

    /// Returns true if a usable model has a name similar to `name`.
    pub(super) fn has_similar_model(&self, name: &str) -> bool {
        self.0.as_ref().is_ok_and(|catalog| !suggest_names(name, catalog).is_empty())
    }

    /// Returns a message for each native phase whose `model` is not one of Pi's.
    pub(super) fn validate_phases(&self, phases: &Phases) -> Vec<String> {
        let native_phases = phases.all().iter().filter(|phase| get_acp_target(phase).is_none());
        let messages = native_phases.filter_map(|phase| {
            let problem = self.find_problem(phase.model.as_deref()?).unwrap_or_else(|error| Some(error.to_string()))?;
            Some(format!("{}: {problem}", describe_source(phase)))
        });
        messages.collect()
    }
}

/// Returns a message for each phase whose `model` its ACP agent rejects. Starts each agent once per model.
pub(super) fn validate_acp_models(phases: &Phases) -> Vec<String> {
    let cwd = std::env::current_dir().unwrap_or_default();
    let mut seen = std::collections::HashSet::new();
    let messages = phases.all().iter().filter_map(|phase| {
        let (spec, model) = get_acp_target(phase).filter(|target| seen.insert(*target))?;
        // `Phases::list_problems` reports an agent that is not installed.
        let (agent, model) = (Agent::find(spec, &cwd).ok()?, model?);
        let result =
            Session::open(&agent, &cwd, &CancellationToken::new()).and_then(|mut session| session.set_model(model));
        Some(format!("{}: {:#}", describe_source(phase), result.err()?))
    });
    messages.collect()
}

/// Prints the models that have credentials.
pub fn list_native_models(output: &mut dyn Write) -> Result<()> {
    let models: Vec<String> = load_native_models()?.iter().map(Model::format_full_name).collect();
    let listed = if models.is_empty() { "none; sign in with /login in Pi".into() } else { models.join("\n  ") };
    Ok(writeln!(output, "Native models\n  {listed}")?)
}

/// Starts each installed or configured ACP agent and prints its models. Sends no prompt. Agents that are neither share
/// one line, unless `shows_install_hints` is true.
pub fn list_acp_models(agent_directory: &Path, shows_install_hints: bool, output: &mut dyn Write) -> Result<()> {
    let (cwd, phases) = (std::env::current_dir()?, Phases::load(agent_directory));
    let (mut specs, mut missing_names): (Vec<&str>, Vec<&str>) =
        thresh_acp::agent_names().partition(|name| shows_install_hints || Agent::find(name, &cwd).is_ok());
    for (spec, _) in phases.all().iter().filter_map(get_acp_target) {
        if !specs.iter().any(|known| known.eq_ignore_ascii_case(spec)) {
            specs.push(spec);
            missing_names.retain(|name| !name.eq_ignore_ascii_case(spec));
        }
    }
    let describe = |spec: &str| {
        let agent = Agent::find(spec, &cwd)?;
        let models = Session::open(&agent, &cwd, &CancellationToken::new())?.list_models();
        let listed = if models.is_empty() { "(no choice of model)".into() } else { models.join("\n    ") };
        anyhow::Ok(format!("{}\n    {listed}", agent.name))
    };
    let mut entries: Vec<Result<String>> = std::thread::scope(|scope| {
        let threads: Vec<_> = specs.iter().map(|spec| scope.spawn(|| describe(spec))).collect();
        threads.into_iter().flat_map(|thread| thread.join()).collect()
    });
    entries.sort_by_key(Result::is_err);
    writeln!(output, "ACP agents and their models")?;
    for entry in entries {
        let text = entry.unwrap_or_else(|error| format!("{error:#}").trim_start_matches("the ACP agent ").to_owned());
        writeln!(output, "  {}", strip_control_sequences(&text))?;
    }
    if !missing_names.is_empty() {
        writeln!(
            output,
            "  {} not installed; --list-acp-models shows how to install them",
            pluralize(missing_names.len() as u64, "known agent")
        )?;
    }
    Ok(())
}
