//! Decides for each old call whether carrying it costs more than its expected misses.

use thresh_session::activity::AccessKind;
use thresh_session::projection::{Message, Step, Turn};
use thresh_session::tokens::estimate_tokens;

use super::Planner;
use crate::edits::{FoldTarget, Selection, find_first_kept_line, is_old_prose};
use crate::reuse::{REUSE_HORIZON_REQUESTS, predict_use_count};

/// The cost of one miss, in uncached input tokens. It covers the extra request and the user's waiting time.
const MISS_COST_TOKENS: f64 = 36_000.0;

/// A step that is cheaper folded than carried.
pub(super) struct Candidate {
    pub step_index: usize,
    pub target: FoldTarget,
    pub removed_tokens: f64,
    /// `removed_tokens` minus the number of tokens that cost as much to carry as the expected misses.
    pub net_tokens: f64,
}

pub(super) fn select_candidates(candidates: impl IntoIterator<Item = Candidate>) -> Selection {
    candidates.into_iter().map(|candidate| (candidate.step_index, candidate.target)).collect()
}

impl Planner<'_> {
    /// Lists the candidates among the first `end` steps. `miss_weight` scales the cost of a miss.
    pub(super) fn list_candidates(&self, end: usize, miss_weight: f64) -> Vec<Candidate> {
        let anchored_count = self.count_anchored_steps();
        let (read_ratio, write_ratio) = (self.policy.read_ratio, self.policy.write_ratio);
        // A token that stays is written to a cold cache again.
        let write_cost = if self.is_cache_cold() { write_ratio - read_ratio } else { 0.0 };
        let tokens_per_miss = miss_weight * MISS_COST_TOKENS / (read_ratio * REUSE_HORIZON_REQUESTS + write_cost);
        let first_kept_line = find_first_kept_line(self.projection.messages().filter_map(|message| message.folded));
        let builder = self.create_builder();
        let evaluate_step = |(step_index, step): (usize, &Step)| {
            let blocks = step.messages().filter_map(|message| Some((message.index, message.folded?)));
            let old_lines = blocks.flat_map(|(container_index, block)| {
                block.lines.range(..first_kept_line).filter(move |(index, _)| **index != container_index)
            });
            let line_tokens = estimate_tokens(old_lines.map(|(_, line)| line.len()).sum()) as f64;
            let mut best =
                Candidate { step_index, target: FoldTarget::Results(vec![]), removed_tokens: 0.0, net_tokens: 0.0 };
            if let Some(turn) = step.as_turn() {
                let tokens_per_miss = if step_index < anchored_count { 0.0 } else { tokens_per_miss };
                let mut turn_miss_tokens = 0.0;
                let mut result_indices = vec![];
                for &result in &turn.results {
                    let miss_tokens = tokens_per_miss * self.predict_miss_count(result);
                    let result_tokens = result.count_own_tokens() as f64;
                    turn_miss_tokens += miss_tokens;
                    if result_tokens > miss_tokens && builder.is_result_foldable(result) {
                        result_indices.push(result.index);
                        best.removed_tokens += result_tokens;
                        best.net_tokens += result_tokens - miss_tokens;
                    }
                }
                best.target = FoldTarget::Results(result_indices);
                let turn_tokens = self.count_removable_tokens(turn) as f64;
                if turn_tokens - turn_miss_tokens > best.net_tokens && builder.is_removable(turn) {
                    (best.target, best.removed_tokens) = (FoldTarget::Turn, turn_tokens);
                    best.net_tokens = turn_tokens - turn_miss_tokens;
                }
            }
            best.removed_tokens += line_tokens;
            best.net_tokens += line_tokens;
            (best.net_tokens > 0.0).then_some(best)
        };
        self.projection.steps[..end].iter().enumerate().filter_map(evaluate_step).collect()
    }

    /// Returns zero if the text that the model could copy is already folded.
    fn predict_miss_count(&self, result: Message) -> f64 {
        let call = self.branch.activity.get_call(result.index);
        let has_text_in_arguments = call.is_some_and(|call| matches!(call.kind, AccessKind::Edit | AccessKind::Write));
        let exchange = self.branch.get_exchange(result.index);
        exchange
            .filter(|_| has_text_in_arguments || !self.branch.is_folded(result.index))
            .map_or(0.0, |exchange| predict_use_count(self.branch, exchange))
    }

    fn count_removable_tokens(&self, turn: &Turn) -> usize {
        turn.count_tool_tokens() + if is_old_prose(self.branch, turn) { turn.reply.count_text_tokens() } else { 0 }
    }
}
