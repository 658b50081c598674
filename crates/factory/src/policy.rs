//! Builds the state machine's policy from the environment, the settings and the phase files.

use anyhow::{Context, Result, ensure};
use thresh_os::environment::read_variable;

use crate::machine::{Phase, WorkflowPolicy};
use crate::phases::Phases;
use crate::settings::FactorySettings;

const TURN_LIMIT_VARIABLE: &str = "FF_PI_MAX_ITERATIONS";
const DEFAULT_TURN_LIMIT: u32 = 25;

/// Returns the maximum number of phase turns in a workflow.
fn read_turn_limit() -> Result<u32> {
    let Some(text) = read_variable(TURN_LIMIT_VARIABLE) else { return Ok(DEFAULT_TURN_LIMIT) };
    let max_turn_count = text.parse().ok().filter(|max_turn_count| *max_turn_count > 0);
    max_turn_count.with_context(|| format!("{TURN_LIMIT_VARIABLE} must be a positive integer, got \"{text}\""))
}

pub(crate) fn get_check_command(settings: &FactorySettings) -> Option<&str> {
    settings.check.as_deref().map(str::trim).filter(|command| !command.is_empty())
}

pub(crate) fn build_policy(settings: &FactorySettings, phases: &Phases) -> Result<WorkflowPolicy> {
    // An unreadable phase file is not skipped: it causes an error when the phase is validated or run.
    let is_skipped =
        |phase: &Phase| phases.get(phase.name()).is_ok_and(|found| found.keys.workflow_phase == Some(false));
    let skipped: Vec<Phase> = Phase::ALL.into_iter().filter(is_skipped).collect();
    ensure!(
        !skipped.contains(&Phase::Building),
        "the building phase has `workflow_phase: false`, and cannot be left out"
    );
    Ok(WorkflowPolicy {
        max_turn_count: read_turn_limit()?,
        approve_plan: settings.approve_plan,
        has_check: get_check_command(settings).is_some(),
        skipped,
    })
}
