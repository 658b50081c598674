//! Decides whether another building turn can fix a failed check.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use thresh_git::{Diff, Snapshot};
use thresh_host::Call;
use thresh_text::truncate_to_line;

use crate::change::{capture_snapshot, compute_diff};
use crate::machine::{Halt, Outcome, Workflow};
use crate::messages::CheckFailure;

/// What shells and `env` print for exit statuses 126 and 127, in lower case.
const LAUNCH_ERRORS: [&str; 6] =
    ["not found", "no such file", "permission denied", "is a directory", "cannot execute", "bad interpreter"];
const MAX_ERROR_CHARS: usize = 400;
/// The limit on consecutive building turns that change no file, for a check whose output varies between runs.
const MAX_UNCHANGED_TURN_COUNT: u32 = 2;

/// The failure that building was last asked to fix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PreviousFailure {
    #[serde(rename = "fingerprint")]
    fingerprint: u32,
    #[serde(rename = "isLaunchError")]
    is_launch_error: bool,
    /// The working tree after the check, so that files which the check writes do not count as progress.
    #[serde(rename = "snapshot")]
    snapshot: Option<Snapshot>,
    #[serde(rename = "unchangedTurnCount")]
    unchanged_turn_count: u32,
}

impl PreviousFailure {
    /// Records whether building changed any file. Call it before the check runs again.
    pub(crate) fn record_progress(&mut self, call: &Call) {
        let diff = compute_diff(call, self.snapshot.as_ref());
        let is_unchanged = diff.is_ok_and(|diff| diff.changed_paths.is_empty() && diff.errors.is_empty());
        self.unchanged_turn_count = if is_unchanged { self.unchanged_turn_count + 1 } else { 0 };
    }
}

/// Returns the halt that `failure` calls for. If it goes back to building instead, it replaces `previous_failure`.
pub(crate) fn triage_failure(
    call: &Call,
    workflow: &Workflow,
    baseline: Option<&Snapshot>,
    previous_failure: &mut Option<PreviousFailure>,
    failure: &CheckFailure,
) -> Result<Option<Halt>> {
    let previous = previous_failure.take();
    if let Some(error) = &failure.launch_error {
        let diff = compute_diff(call, baseline).unwrap_or_default();
        let is_repeated = previous.as_ref().is_some_and(|previous| previous.is_launch_error);
        if is_repeated || !is_caused_by_change(error, workflow, &diff) {
            let reason = format!("thresh.factory.check needs a program that is missing or not executable.\n{error}");
            return Ok(Some(Halt::new(Outcome::Failed, reason)));
        }
    }
    let unchanged_turn_count = previous.as_ref().map_or(0, |previous| previous.unchanged_turn_count);
    let is_identical = previous.is_some_and(|previous| previous.fingerprint == failure.fingerprint);
    if unchanged_turn_count >= if is_identical { 1 } else { MAX_UNCHANGED_TURN_COUNT } {
        let reason = "The check failed again, and the last building turn changed no file that Thresh tracks.";
        return Ok(Some(Halt::new(Outcome::Blocked, reason)));
    }
    *previous_failure = Some(PreviousFailure {
        fingerprint: failure.fingerprint,
        is_launch_error: failure.launch_error.is_some(),
        snapshot: capture_snapshot(call)?,
        unchanged_turn_count,
    });
    Ok(None)
}

/// Returns the last line of `output` that reports a program which could not be started, or else its last line.
pub(crate) fn find_launch_error(output: &str) -> String {
    let line = output.lines().rfind(|line| is_launch_message(line));
    truncate_to_line(line.or(output.trim_end().lines().last()).unwrap_or_default(), MAX_ERROR_CHARS)
}

fn is_launch_message(text: &str) -> bool {
    let text = text.to_lowercase();
    LAUNCH_ERRORS.iter().any(|message| text.contains(message))
}

/// Whether the program in `error` is one that the change broke, started to call, or is meant to create.
/// `error` is a line with the check's command, and a line such as `./test.sh: line 3: jest: command not found`.
fn is_caused_by_change(error: &str, workflow: &Workflow, diff: &Diff) -> bool {
    let (summary, message) = error.rsplit_once('\n').unwrap_or(("", error));
    // The first of these may be the script that failed, and the last is the program.
    let names: Vec<&str> = (message.split(": ").filter(|field| !is_launch_message(field)))
        .map(|field| field.trim_matches(['\'', '"', '‘', '’']).trim_start_matches("./"))
        .filter(|field| !field.is_empty())
        .collect();
    let Some(program) = names.last().filter(|_| is_launch_message(message)) else { return false };
    let is_changed = |name: &&str| {
        diff.changed_paths.iter().any(|path| Path::new(path).ends_with(name) || Path::new(name).ends_with(path))
    };
    let is_path = program.contains('/') || message.to_lowercase().contains("no such file");
    let is_requested = is_path
        && Path::new(program).is_relative()
        && [&workflow.request]
            .into_iter()
            .chain(&workflow.follow_ups)
            .chain(&workflow.plan)
            .any(|text| text.contains(program));
    let has_program = |text: &str| {
        text.split(|character: char| !character.is_alphanumeric() && !"-_./".contains(character))
            .any(|word| word.trim_start_matches("./") == *program)
    };
    let is_newly_called =
        !has_program(summary) && diff.patch.lines().filter_map(|line| line.strip_prefix('+')).any(has_program);
    names.iter().any(is_changed) || is_requested || is_newly_called
}
