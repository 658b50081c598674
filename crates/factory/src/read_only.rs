//! Detects files that change during a phase which is meant to change none.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use thresh_git::Snapshot;
use thresh_host::Call;

use crate::change::{capture_snapshot, compute_diff, format_paths};
use crate::phases::Definition;

/// These are read-only whatever tools their files give them.
const READ_ONLY_PHASES: [&str; 6] =
    ["planning", "code-reviewing", "full-reviewing", "architect", "experience", "feature-factory"];

/// The working tree at the start of a running turn of a read-only phase.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReadOnlyTurn {
    #[serde(rename = "phase")]
    phase: String,
    #[serde(rename = "snapshot")]
    snapshot: Option<Snapshot>,
    #[serde(rename = "inWorkflow")]
    pub is_in_workflow: bool,
}

/// The warning about a read-only turn that changed files, or whose changes could not be determined.
pub(crate) struct TurnChanges {
    pub message: String,
    /// True if files changed, or if a tree that could be captured before the turn can no longer be compared.
    pub voids_approval: bool,
}

impl ReadOnlyTurn {
    /// Returns `None` if `phase` is meant to change files.
    pub(crate) fn start(call: &Call, phase: &Definition, is_in_workflow: bool) -> Result<Option<Self>> {
        let is_named = |name: &&str| name.eq_ignore_ascii_case(&phase.name) || name.eq_ignore_ascii_case(&phase.stem);
        let is_editor = |tool: &String| ["edit", "write"].iter().any(|name| name.eq_ignore_ascii_case(tool));
        let has_no_editor = phase.tools.as_ref().is_some_and(|tools| !tools.iter().any(is_editor));
        if !(READ_ONLY_PHASES.iter().any(is_named) || has_no_editor && !is_in_workflow) {
            return Ok(None);
        }
        Ok(Some(Self { phase: phase.name.clone(), snapshot: capture_snapshot(call)?, is_in_workflow }))
    }

    pub(crate) fn find_changes(&self, call: &Call) -> Option<TurnChanges> {
        let diff = compute_diff(call, self.snapshot.as_ref());
        let voids_approval = diff.as_ref().map_or(self.snapshot.is_some(), |diff| !diff.changed_paths.is_empty());
        let (changed_paths, errors) = match diff {
            Ok(diff) => (diff.changed_paths, diff.errors),
            Err(error) => (BTreeSet::new(), [format!("{error:#}")].into()),
        };
        let phase = &self.phase;
        let message = if !changed_paths.is_empty() {
            format!("Files changed during the read-only phase {phase}: {}", format_paths(&changed_paths, ", "))
        } else if !errors.is_empty() {
            format!("It is unknown whether files changed during {phase}: {}", format_paths(&errors, "; "))
        } else {
            return None;
        };
        Some(TurnChanges { message, voids_approval })
    }
}
