//! Decides when the savings of a fold batch justify its cache rewrite.
//!
//! A batch reduces the cost of every later request, but invalidates the cache from its first edit. Small batches incur
//! that rewrite too often, and large ones incur cache reads for too long. At the optimal size the two costs are about
//! equal.

use super::candidates::{Candidate, select_candidates};
use super::{FoldDecision, FoldReason, MIN_BATCH_TOKENS, NEAR_LIMIT_RATIO, Planner};
use crate::plan::ReplanThresholds;

/// A batch must recover its rewrite cost before this many batches of its size accumulate again.
const MAX_PAYBACK_BATCHES: f64 = 0.8;
const MAX_PAYBACK_REQUESTS: f64 = 60.0;
/// The expected number of requests until a model that requires a boundary can be folded again.
const BOUNDARY_INTERVAL_REQUESTS: f64 = 30.0;
/// Evaluating a start takes linear time, so at most this many are evaluated.
const MAX_START_COUNT: usize = 64;
/// Number of turns between two plans while only a size limit can cause a batch.
const IDLE_REPLAN_TURNS: usize = 10;

impl Planner<'_> {
    /// Returns the suffix of the candidates before step `end` that saves the most, if it recovers its rewrite cost.
    pub(super) fn find_cost_effective_fold(&self, end: usize) -> Option<FoldDecision> {
        let mut candidates = self.list_candidates(end, 1.0);
        let (start, horizon) = self.find_best_start(&candidates)?;
        let edits = self.build_edits(&select_candidates(candidates.drain(start..)), end);
        let (removed_tokens, rewritten_tokens) = (edits.count_removed_tokens(), self.count_rewritten_tokens(&edits));
        let savings = self.compute_net_savings(removed_tokens as f64, rewritten_tokens as f64, horizon as f64);
        let reason = FoldReason::Cost { horizon };
        (removed_tokens >= MIN_BATCH_TOKENS && savings > 0.0).then_some(FoldDecision { reason, edits, end })
    }

    /// Returns the index of the first candidate of the best batch, and its payback horizon in requests.
    fn find_best_start(&self, candidates: &[Candidate]) -> Option<(usize, usize)> {
        // Every batch removes all bound thinking.
        let mut replies = self.projection.turns().map(|turn| turn.reply);
        let first_bound_reply = replies.find(|reply| self.policy.has_bound_thinking(self.branch, *reply));
        let first_uncached_index = self.branch.last_reply?;
        let (mut removed_tokens, mut net_tokens) = (0.0, 0.0);
        let mut best: Option<(f64, usize, usize)> = None;
        for (position, candidate) in candidates.iter().enumerate().rev() {
            removed_tokens += candidate.removed_tokens;
            net_tokens += candidate.net_tokens;
            if removed_tokens < MIN_BATCH_TOKENS as f64 || position % candidates.len().div_ceil(MAX_START_COUNT) != 0 {
                continue;
            }
            let entry_index = self.projection.steps[candidate.step_index].first_message().index;
            let start_index =
                self.find_rewrite_start(first_bound_reply.map_or(entry_index, |reply| reply.index.min(entry_index)));
            let invalidated_tokens = self.projection.count_tokens_in(start_index..first_uncached_index) as f64;
            let horizon = self.compute_payback_horizon(net_tokens);
            let savings = self.compute_net_savings(net_tokens, (invalidated_tokens - removed_tokens).max(0.0), horizon);
            if savings > best.map_or(0.0, |(best_savings, ..)| best_savings) {
                best = Some((savings, position, horizon.ceil() as usize));
            }
        }
        best.map(|(_, position, horizon)| (position, horizon))
    }

    /// Returns the savings over `request_count` requests, in uncached input tokens.
    fn compute_net_savings(&self, removed_tokens: f64, rewritten_tokens: f64, request_count: f64) -> f64 {
        let (read_ratio, write_ratio) = (self.policy.read_ratio, self.policy.write_ratio);
        read_ratio * removed_tokens * request_count - (write_ratio - read_ratio) * rewritten_tokens
    }

    fn compute_payback_horizon(&self, net_tokens: f64) -> f64 {
        // The expected number of remaining requests equals the number so far.
        let remaining_request_count = self.branch.reply_count as f64;
        let mean_turn_tokens = self.branch.tool_token_count as f64 / remaining_request_count.max(1.0);
        let request_count = match self.policy.requires_boundary() {
            true => BOUNDARY_INTERVAL_REQUESTS,
            false => MAX_PAYBACK_BATCHES * net_tokens / mean_turn_tokens,
        };
        request_count.min(remaining_request_count).min(MAX_PAYBACK_REQUESTS)
    }

    pub(super) fn compute_replan_thresholds(&self) -> ReplanThresholds {
        let folds_mid_run = self.can_expand && self.settings.auto_fold && !self.policy.requires_boundary();
        let size_limit = self.iter_size_limits().min();
        ReplanThresholds {
            max_turn_count: if folds_mid_run { 0 } else { IDLE_REPLAN_TURNS },
            max_tokens: size_limit.map_or(u32::MAX as usize, |limit| (limit as f64 * NEAR_LIMIT_RATIO) as usize),
            deadline_ms: self.compute_cache_deadline(),
        }
    }
}
