//! The state that is persisted in the session between steps.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thresh_git::Snapshot;

use crate::check::triage::PreviousFailure;
use crate::machine::Workflow;
use crate::messages::{AgentConfig, FactoryRecord};
use crate::read_only::ReadOnlyTurn;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct PersistedState {
    pub run: Option<WorkflowRun>,
    /// The user's configuration, saved while a phase's configuration is active.
    pub user_config: Option<AgentConfig>,
    pub read_only_turn: Option<ReadOnlyTurn>,
}

/// A workflow with the data that the state machine does not read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WorkflowRun {
    #[serde(flatten)]
    pub workflow: Workflow,
    /// The snapshot that the reviewed diff starts from.
    #[serde(rename = "baseline")]
    pub baseline: Option<Snapshot>,
    #[serde(rename = "previousFailure", default, skip_serializing_if = "Option::is_none")]
    pub previous_failure: Option<PreviousFailure>,
    /// The redacted check command, if its latest run passed.
    #[serde(rename = "passedCheck", default, skip_serializing_if = "Option::is_none")]
    pub passed_check: Option<String>,
    /// The report's lines about the changed files, saved when the workflow is done.
    #[serde(rename = "changeSummary", default, skip_serializing_if = "Option::is_none")]
    pub change_summary: Option<String>,
    /// The cost in USD up to the last halt.
    #[serde(rename = "cost")]
    cost: f64,
    /// The branch's cost at the last start or resume, or `None` while halted.
    #[serde(rename = "spentBefore")]
    branch_cost_at_start: Option<f64>,
}

impl PersistedState {
    pub(crate) fn from_record(record: &Value) -> Result<Self> {
        const PARSE_ERROR: &str = "this session's workflow cannot be read; use /new";
        let is_supported_version = record["version"].as_u64() <= Some(VERSION.into());
        ensure!(is_supported_version, "a newer Thresh wrote this session's workflow; update Thresh, or use /new");
        match Option::<FactoryRecord>::deserialize(record).context(PARSE_ERROR)? {
            Some(FactoryRecord { user_config, workflow, read_only_turn, .. }) => {
                let read_only_turn = read_only_turn.map(serde_json::from_value).transpose().context(PARSE_ERROR)?;
                Ok(Self { run: serde_json::from_value(workflow).context(PARSE_ERROR)?, user_config, read_only_turn })
            }
            None => Ok(Self::default()),
        }
    }

    pub(crate) fn workflow(&self) -> Option<&Workflow> {
        self.run.as_ref().map(|run| &run.workflow)
    }

    pub(crate) fn is_running(&self) -> bool {
        self.workflow().is_some_and(Workflow::is_running)
    }

    pub(crate) fn into_record(self) -> Result<FactoryRecord> {
        let is_active = self.user_config.is_some() || self.workflow().is_some_and(|workflow| !workflow.is_terminated());
        let read_only_turn = self.read_only_turn.map(serde_json::to_value).transpose()?;
        Ok(FactoryRecord {
            version: VERSION,
            is_active,
            user_config: self.user_config,
            workflow: serde_json::to_value(self.run)?,
            read_only_turn,
        })
    }
}

impl WorkflowRun {
    pub(crate) fn new(request: &str) -> Self {
        Self { workflow: Workflow::new(request), ..Self::default() }
    }

    /// Returns the workflow's cost in USD, given the total `branch_cost`. Costs during a pause are excluded.
    pub(crate) fn compute_cost(&self, branch_cost: f64) -> f64 {
        self.cost + self.branch_cost_at_start.map_or(0.0, |before| (branch_cost - before).max(0.0))
    }

    pub(crate) fn start_cost_tracking(&mut self, branch_cost: f64) {
        self.branch_cost_at_start = Some(branch_cost);
    }

    pub(crate) fn stop_cost_tracking(&mut self, branch_cost: f64) {
        (self.cost, self.branch_cost_at_start) = (self.compute_cost(branch_cost), None);
    }
}
