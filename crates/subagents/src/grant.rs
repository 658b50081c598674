//! The permission to delegate, and the limits on the depth and the run count of a delegation tree.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use thresh_host::agent_runtime::{DEPTH_VARIABLE, GRANT_VARIABLE, ParentAgent};

use crate::settings::SubagentsSettings;

/// The permission to delegate. A child has one only if its definition lists the `subagent` tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Grant {
    /// The maximum run count over all calls, including nested runs.
    #[serde(rename = "runs")]
    pub max_runs: usize,
    /// True if the user started the top-level session with `--approve`.
    #[serde(rename = "approved")]
    pub is_approved: bool,
    /// The tools that are disabled in the top-level session.
    #[serde(rename = "withheld")]
    pub denied_tools: Vec<String>,
}

/// The depth and the grant of this session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct DelegationLimits {
    pub depth: u32,
    pub grant: Grant,
    max_depth: u32,
}

/// The number of runs of its grant that a child has started or granted to its own children.
#[derive(Default)]
pub(crate) struct ReservedRuns(AtomicUsize);

impl DelegationLimits {
    /// Fails if `parent` is at the maximum depth, or is a child without a grant.
    pub(crate) fn new(parent: &ParentAgent, settings: &SubagentsSettings) -> Result<Self> {
        let depth = match parent.depth.as_deref().map(str::trim) {
            None | Some("") => 0,
            Some(depth) => depth.parse().with_context(|| format!("{DEPTH_VARIABLE} is \"{depth}\", not a number"))?,
        };
        let max_depth = settings.max_depth;
        ensure!(
            depth < max_depth,
            "delegation has reached its depth limit of {max_depth} (thresh.subagents.maxDepth); do the work yourself"
        );
        let grant = match (depth, &parent.grant) {
            (0, _) => Grant {
                max_runs: settings.max_runs,
                is_approved: parent.is_project_approved,
                denied_tools: if settings.inherit_tool_limits { parent.disabled_tools.clone() } else { Vec::new() },
            },
            (_, grant) => grant.as_deref().and_then(|grant| serde_json::from_str(grant).ok()).with_context(|| {
                format!(
                    "delegation denied at {DEPTH_VARIABLE}={depth}: {GRANT_VARIABLE} is unset or invalid; \
                     complete the task without `subagent`"
                )
            })?,
        };
        Ok(Self { depth, grant, max_depth })
    }

    pub(crate) fn can_children_delegate(&self) -> bool {
        self.depth + 1 < self.max_depth
    }

    pub(crate) fn check_run_count(&self, run_count: usize) -> Result<()> {
        ensure!(run_count <= self.grant.max_runs, create_run_limit_error(run_count, self.grant.max_runs));
        Ok(())
    }

    /// Reserves `run_count` runs, and returns the share of the remainder for each of the `delegating_count` delegating ones.
    /// The top-level session has a new budget for each call, and a child has one budget for its lifetime.
    pub(crate) fn reserve_runs(
        &self,
        reserved_runs: &ReservedRuns,
        run_count: usize,
        delegating_count: usize,
    ) -> Result<usize> {
        let call_reservation = AtomicUsize::new(0);
        let reserved_runs = if self.depth == 0 { &call_reservation } else { &reserved_runs.0 };
        let compute_share = |reserved_count: usize| {
            Some(
                self.grant.max_runs.checked_sub(reserved_count + run_count)?.checked_div(delegating_count).unwrap_or(0),
            )
        };
        reserved_runs
            .try_update(Ordering::SeqCst, Ordering::SeqCst, |reserved_count| {
                Some(reserved_count + run_count + compute_share(reserved_count)? * delegating_count)
            })
            .map(|reserved_count| compute_share(reserved_count).unwrap_or(0))
            .map_err(|reserved_count| {
                create_run_limit_error(run_count, self.grant.max_runs.saturating_sub(reserved_count))
            })
    }
}

fn create_run_limit_error(requested_count: usize, remaining_count: usize) -> anyhow::Error {
    anyhow!(
        "too many runs: {requested_count} requested and {remaining_count} allowed (thresh.subagents.maxRuns counts the whole tree)"
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn create_limits(depth: &str, run_count: Option<usize>, max_depth: u32) -> Result<DelegationLimits> {
        let grant = run_count
            .map(|run_count| serde_json::to_string(&Grant { max_runs: run_count, ..Grant::default() }).unwrap());
        let parent = ParentAgent { depth: Some(depth.into()), grant, ..ParentAgent::default() };
        DelegationLimits::new(&parent, &SubagentsSettings { max_depth, ..SubagentsSettings::default() })
    }

    #[test]
    fn a_child_needs_a_grant_and_a_depth_below_the_limit() {
        let get_error = |depth, run_count| create_limits(depth, run_count, 2).unwrap_err().to_string();
        assert!(create_limits("", None, 2).unwrap().can_children_delegate());
        assert!(!create_limits("1", Some(3), 2).unwrap().can_children_delegate());
        assert!(get_error("1", None).contains("delegation denied"));
        assert!(get_error("2", Some(3)).contains("depth limit of 2"));
        assert!(get_error("-1", None).contains("not a number"));
    }

    /// Counts the runs in a tree in which every child makes one call for each run count in `calls`.
    fn count_tree_runs(limits: DelegationLimits, calls: &[usize]) -> usize {
        let reserved_runs = ReservedRuns::default();
        let calls_made = if limits.depth == 0 { &calls[..1] } else { calls };
        let count_subtree_runs = |&run_count: &usize| {
            let share = limits.reserve_runs(&reserved_runs, run_count, run_count).ok()?;
            let child = self::create_limits(&(limits.depth + 1).to_string(), Some(share), 6);
            Some(run_count * (1 + child.map_or(0, |child| count_tree_runs(child, calls))))
        };
        calls_made.iter().filter_map(count_subtree_runs).sum()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_tree_exceeds_max_runs(calls in prop::collection::vec(1..12usize, 1..6)) {
            let size = count_tree_runs(create_limits("0", None, 6).unwrap(), &calls);
            prop_assert!((calls[0]..=SubagentsSettings::default().max_runs).contains(&size));
        }
    }
}
