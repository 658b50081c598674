//! The doctor's report and its checks.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use thresh_curation::CuratorSettings;
use thresh_host::Call;
use thresh_host::doctor::Setup;
use thresh_pi::{VERSION, list_features};

use super::{conflicts, settings, settings_files};

/// The last line of a report without problems.
const NO_PROBLEMS: &str = "No problems found.";
/// The value of a fact that could not be checked.
pub(super) const UNKNOWN: &str = "unknown";

/// The argument of `/thresh` that returns the [`Report`] as JSON.
pub(super) const JSON_ARGUMENT: &str = "--json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    facts: Vec<(String, String)>,
    /// Each includes a hint for the fix.
    pub problems: Vec<String>,
}

impl Report {
    /// Creates a report with the checks that need no running Pi.
    pub(super) fn new(agent_dir: &Path, problems: Vec<String>) -> Self {
        let mut report = Self { problems, ..Self::default() };
        let engine = std::env::current_exe().map_or(UNKNOWN.to_owned(), |path| path.display().to_string());
        report.add_fact("Thresh", format!("{VERSION} ({engine})"));
        report.add_fact("Agent directory", agent_dir.display().to_string());
        let store = agent_dir.join("thresh");
        let directories = [store.join("originals"), store.join("temporary")].into_iter().filter(|path| path.exists());
        report.problems.extend([store].into_iter().chain(directories).find_map(|directory| {
            let created = thresh_os::private::create_dir_all(&directory);
            let error = created.and_then(|()| tempfile::tempfile_in(&directory)).err()?;
            Some(format!(
                "Nothing can be saved in {} ({error}), so nothing is cut. Make it writable.",
                directory.display()
            ))
        }));
        report
    }

    fn add_result(&mut self, name: &'static str, result: Result<String>) {
        match result {
            Ok(fact) => self.add_fact(name, fact),
            Err(error) => self.add_findings(name, (vec![], vec![format!("{error:#}")])),
        }
    }

    /// An empty `facts` means that the check did not complete.
    fn add_findings(&mut self, name: &'static str, (facts, problems): (Vec<String>, Vec<String>)) {
        self.add_fact(name, if facts.is_empty() { UNKNOWN.to_owned() } else { facts.join("; ") });
        self.problems.extend(problems);
    }

    /// An empty `value` adds no row.
    pub(super) fn add_fact(&mut self, name: &'static str, value: String) {
        self.facts.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
    }
}

pub(super) fn create_report(call: &Call) -> Result<Report> {
    let setup: Setup = call.host.describe_setup(call)?;
    let session = &call.session;
    let setting_problems =
        settings::find_misplaced_keys(&setup.setting_keys).chain(settings::find_problems(&session.settings));
    let mut report = Report::new(&session.agent_dir, setting_problems.collect());
    report.add_findings("Settings", settings_files::check_loaded_files(session, &setup));
    report.add_fact("Pi", format!("{} on {}", setup.pi_version, setup.runtime));
    let (enabled, disabled): (Vec<&str>, Vec<&str>) = list_features()
        .map(|feature| feature.name)
        .into_iter()
        .partition(|name| setup.active.iter().any(|enabled| enabled == name));
    report.add_fact("Features on", enabled.join(", "));
    report.add_fact("Features off", disabled.join(", "));
    let conflict_descriptions =
        setup.conflicts.iter().map(|name| format!("{} ({})", name.name, conflicts::get_owner_name(&name.owner)));
    report.add_fact("Name conflicts", conflict_descriptions.collect::<Vec<_>>().join(", "));
    report.problems.extend(conflicts::list_notices(&setup));
    if !session.is_tool_active(thresh_host::expand::TOOL) {
        let hint = "Add it to --tools or defaultTools, and leave thresh.expand.enabled on";
        report.problems.push(format!("expand is not an active tool, so nothing is cut or folded. {hint}."));
    }
    let is_enabled = |feature: &str| enabled.contains(&feature);
    if is_enabled("curation") {
        let description = call.read_settings::<CuratorSettings>().and_then(|curator| {
            thresh_curation::describe_curator(call, &curator.model)
                .context("The curator model cannot be used; see /curator-model")
        });
        report.add_result("Curator model", description);
    }
    if is_enabled("context") {
        report.problems.extend(thresh_context::list_variable_problems());
    }
    if is_enabled("web") {
        report.add_result("Search", thresh_web::describe_backends(call));
    }
    if is_enabled("subagents") {
        report.add_findings("Subagents", thresh_subagents::diagnose_configuration(call));
    }
    if is_enabled("factory") {
        report.add_findings("Phases", thresh_factory::diagnose_phases(call));
    }
    // Deduplicated, because the feature that reads an invalid setting also reports it.
    let mut seen = HashSet::new();
    report.problems.retain(|problem| seen.insert(problem.clone()));
    Ok(report)
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let width = self.facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, value) in &self.facts {
            writeln!(formatter, "{name:width$}  {value}")?;
        }
        if self.problems.is_empty() {
            return write!(formatter, "\n{NO_PROBLEMS}");
        }
        write!(formatter, "\nProblems")?;
        self.problems.iter().try_for_each(|problem| write!(formatter, "\n- {problem}"))
    }
}

#[test]
fn a_report_renders_the_same_after_a_json_round_trip() {
    let render = |report: &Report| serde_json::from_value::<Report>(serde_json::json!(report)).unwrap().to_string();
    let mut report = Report::default();
    report.add_fact("Features off", String::new());
    report.add_findings("Phases", (vec!["planning".into(), "building".into()], vec![]));
    insta::assert_snapshot!(render(&report), @r"
    Phases  planning; building

    No problems found.
    ");
    report.add_result("Search", Err(anyhow::anyhow!("no key").context("Brave cannot be used")));
    insta::assert_snapshot!(render(&report), @r"
    Phases  planning; building
    Search  unknown

    Problems
    - Brave cannot be used: no key
    ");
}
