//! Decides whether to fold before a request, and which steps.

mod cache_cost;
mod candidates;
mod cost;

use thresh_session::fold_record::{CacheBreakpoint, FoldMetadata, FoldState};
use thresh_session::outline::PromptAuthor;

use crate::cache_policy::{CachePolicy, is_binding_gpt};
use crate::compaction;
use crate::edits::{EditBuilder, Edits, Selection};
use crate::plan::{FoldBatch, RequestPlan};
use crate::settings::ContextSettings;
use thresh_session::branch::Branch;
use thresh_session::fold_history::create_record;
use thresh_session::folded_block::find_unique_suffix;
use thresh_session::projection::{Projection, Step, Turn};

/// Below this size, the savings do not justify the risk that the model expands a folded call.
const MIN_BATCH_TOKENS: i64 = 2000;
/// Fraction of a size limit above which a batch is folded regardless of cost.
const NEAR_LIMIT_RATIO: f64 = 0.8;
/// The same fraction inside the run of a model that loses its reasoning in a fold.
const MID_RUN_LIMIT_RATIO: f64 = 0.95;
/// Minimum size of such a batch, as a fraction of the limit.
const MIN_FREED_RATIO: f64 = 0.05;
/// Such a batch uses the first of these miss weights that reduces the request to [`TARGET_SIZE_RATIO`] of the limit.
const NEAR_LIMIT_MISS_WEIGHTS: [f64; 4] = [1.0, 0.3, 0.1, 0.0];
const TARGET_SIZE_RATIO: f64 = 0.6;
/// A price tier counts as a size limit if it raises the price by at least this factor.
const MIN_TIER_MULTIPLIER: f64 = 1.2;

pub(crate) struct Planner<'a> {
    branch: &'a Branch,
    projection: Projection<'a>,
    policy: CachePolicy,
    settings: ContextSettings,
    /// The request size from which a higher price tier applies. The request may have just passed it.
    tier_limit: Option<usize>,
    can_expand: bool,
    now_ms: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum FoldReason {
    Anchor,
    NearLimit,
    ColdCache,
    /// The batch recovers its rewrite cost within `horizon` requests.
    Cost {
        horizon: usize,
    },
    /// Nothing is folded, but the request needs other edits, such as the removal of orphaned results.
    Repair,
}

struct FoldDecision {
    reason: FoldReason,
    edits: Edits,
    /// Exclusive end of the folded steps.
    end: usize,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        branch: &'a Branch,
        mut policy: CachePolicy,
        settings: ContextSettings,
        can_expand: bool,
        now_ms: i64,
    ) -> Self {
        let projection = Projection::new(branch);
        let tier = policy.find_next_tier((projection.count_tokens() as f64 * TARGET_SIZE_RATIO) as usize);
        let tier_limit = tier.filter(|tier| tier.multiplier >= MIN_TIER_MULTIPLIER).map(|tier| tier.min_tokens);
        policy.adapt_to_branch(branch, projection.count_tokens());
        policy.binds_thinking |= branch.history.has_thinking_rejection(&policy.model);
        policy.binds_thinking =
            policy.binds_thinking && projection.turns().any(|turn| policy.has_bound_thinking(branch, turn.reply));
        // A virtual model may route the next request to any model that has replied.
        let discards_reasoning = |model: &str| is_binding_gpt(model) || branch.history.has_dropped_reasoning(model);
        let is_discarding_turn =
            |turn: &Turn| branch.get_reply(turn.reply.index).is_some_and(|reply| discards_reasoning(&reply.model));
        policy.discards_reasoning |= branch.history.has_dropped_reasoning(&policy.model)
            || policy.is_routed && projection.turns().any(is_discarding_turn);
        Self { branch, projection, policy, settings, tier_limit, can_expand, now_ms }
    }

    /// Returns the plan, and a log message if it contains a fold batch.
    pub(crate) fn plan_request(&self) -> (RequestPlan, Option<String>) {
        let collect_texts =
            |breakpoints: &[CacheBreakpoint]| breakpoints.iter().map(|breakpoint| breakpoint.text.clone()).collect();
        let Some(decision) = self.decide_edits() else {
            return (
                RequestPlan {
                    batch: None,
                    breakpoint_texts: collect_texts(self.get_breakpoints()),
                    replan_thresholds: self.compute_replan_thresholds(),
                },
                None,
            );
        };
        let metadata = self.build_metadata(&decision);
        let (removed_tokens, rewritten) = (metadata.removed_tokens, metadata.rewritten_tokens);
        let (reason, horizon) = match decision.reason {
            FoldReason::Cost { horizon } => ("Cost".to_owned(), format!(", horizon {horizon}")),
            reason => (format!("{reason:?}"), String::new()),
        };
        let log_message = format!(
            "fold batch ({reason}): {removed_tokens} tokens removed, {rewritten} rewritten to the cache{horizon}"
        );
        let breakpoint_texts = collect_texts(&metadata.breakpoints);
        let edits = decision.edits.into_write_order();
        let batch = FoldBatch {
            edits,
            attempted_record: create_record(FoldState::Attempted(metadata)),
            committed_record: create_record(FoldState::Committed),
        };
        (
            RequestPlan { batch: Some(batch), breakpoint_texts, replan_thresholds: self.compute_replan_thresholds() },
            Some(log_message),
        )
    }

    /// Returns true if the next request's fold batch reduces it to at most [`NEAR_LIMIT_RATIO`] of the limit.
    pub(crate) fn frees_enough_tokens(&self) -> bool {
        let limit = self.policy.compaction_limit.unwrap_or(usize::MAX);
        self.decide_edits().is_some_and(|decision| self.compute_size_ratio(&decision.edits, limit) <= NEAR_LIMIT_RATIO)
    }

    fn decide_edits(&self) -> Option<FoldDecision> {
        let is_backing_off = self.branch.history.is_backing_off(&self.policy.model, self.branch.reply_count);
        if is_backing_off && self.projection.orphans.is_empty() {
            return None;
        }
        let may_fold = !is_backing_off && self.can_expand;
        may_fold.then(|| self.decide_fold()).flatten().or_else(|| {
            let edits = self.build_edits(&Selection::new(), 0);
            (!edits.list.is_empty()).then_some(FoldDecision { reason: FoldReason::Repair, edits, end: 0 })
        })
    }

    fn decide_fold(&self) -> Option<FoldDecision> {
        let anchored_count = self.count_anchored_steps();
        let end = anchored_count.max(self.count_old_steps());
        let loses_reasoning = self.policy.requires_boundary() && !self.is_at_boundary();
        let has_new_anchor =
            self.find_new_anchor() > self.branch.history.find_last_committed().map(|batch| batch.index);
        if has_new_anchor && !self.fold_candidates(anchored_count, 1.0).list.is_empty() {
            return Some(FoldDecision { reason: FoldReason::Anchor, edits: self.fold_candidates(end, 1.0), end });
        }
        if let Some(edits) = self.iter_size_limits().find_map(|limit| self.fold_near_limit(end, limit, loses_reasoning))
        {
            return Some(FoldDecision { reason: FoldReason::NearLimit, edits, end });
        }
        if loses_reasoning {
            return None;
        }
        if self.is_cache_cold() {
            let edits = self.fold_candidates(end, 1.0);
            let is_large_enough = edits.count_removed_tokens() >= MIN_BATCH_TOKENS;
            return is_large_enough.then_some(FoldDecision { reason: FoldReason::ColdCache, edits, end });
        }
        self.find_cost_effective_fold(end)
    }

    /// The request sizes at which Pi compacts or the price rises.
    fn iter_size_limits(&self) -> impl Iterator<Item = usize> {
        self.policy.compaction_limit.into_iter().chain(self.tier_limit)
    }

    /// Returns the edits that keep the request below `limit`, if it is near that size.
    fn fold_near_limit(&self, end: usize, limit: usize, loses_reasoning: bool) -> Option<Edits> {
        let min_ratio = if loses_reasoning { MID_RUN_LIMIT_RATIO } else { NEAR_LIMIT_RATIO };
        let mut edits = Edits::default();
        if self.compute_size_ratio(&edits, limit) <= min_ratio {
            return None;
        }
        for miss_weight in NEAR_LIMIT_MISS_WEIGHTS {
            edits = self.fold_candidates(end, miss_weight);
            if self.compute_size_ratio(&edits, limit) <= TARGET_SIZE_RATIO {
                break;
            }
        }
        // A small batch only delays the limit, which is worth neither the reasoning nor a rewrite for a price tier.
        let must_be_decisive = loses_reasoning || Some(limit) != self.policy.compaction_limit;
        let is_sufficient = match must_be_decisive {
            true => self.compute_size_ratio(&edits, limit) <= TARGET_SIZE_RATIO.midpoint(NEAR_LIMIT_RATIO),
            false => edits.count_removed_tokens() as f64 >= limit as f64 * MIN_FREED_RATIO,
        };
        is_sufficient.then_some(edits)
    }

    /// Returns the request size after `edits` as a fraction of `limit`.
    fn compute_size_ratio(&self, edits: &Edits, limit: usize) -> f64 {
        (self.projection.count_tokens() as i64 - edits.count_removed_tokens()) as f64 / limit as f64
    }

    /// Builds the edits that fold the candidates before step `end`, regardless of the rewrite cost.
    fn fold_candidates(&self, end: usize, miss_weight: f64) -> Edits {
        self.build_edits(&candidates::select_candidates(self.list_candidates(end, miss_weight)), end)
    }

    fn create_builder(&self) -> EditBuilder<'_> {
        let last_anchor_index = self.branch.anchors.last().map_or(0, |(index, _)| *index);
        let protected_index = self.branch.last_failure.filter(|index| *index >= last_anchor_index);
        EditBuilder::new(&self.projection, &self.policy, protected_index)
    }

    /// Builds the edits that fold `selection`, which precedes step `end`, and repair the rest of the request.
    fn build_edits(&self, selection: &Selection, end: usize) -> Edits {
        let mut builder = self.create_builder();
        builder.fold_steps(selection, end);
        if self.can_expand {
            compaction::repeat_replaced_lines(&self.projection, &mut builder);
        }
        // Strict chat templates accept a user message only after an assistant message.
        if let [.., previous_step, Step::Prompt(carryover, PromptAuthor::Pivot)] = &self.projection.steps[..]
            && let Some(result) = previous_step.as_turn().and_then(|turn| turn.results.last())
            && !builder.is_removed(result.index)
        {
            builder.append(*carryover, *result);
        }
        if builder.is_empty() && !self.has_stale_thinking() { Edits::default() } else { builder.finish() }
    }

    /// Counts the steps before the last anchor, excluding results that have not been sent to the model.
    fn count_anchored_steps(&self) -> usize {
        let Some(&(index, _)) = self.branch.anchors.last() else { return 0 };
        let sent_steps = &self.projection.steps[..self.projection.steps.len() - usize::from(self.is_in_tool_loop())];
        sent_steps.partition_point(|step| step.messages().all(|message| message.index < index))
    }

    /// Counts the steps before the newest `keep_turns` turns. Zero if `auto_fold` is off.
    fn count_old_steps(&self) -> usize {
        let oldest_kept = self.projection.turns().nth_back(self.settings.keep_turns.get() - 1);
        oldest_kept
            .filter(|_| self.settings.auto_fold)
            .map_or(0, |turn| self.projection.find_step_after(turn.reply.index) - 1)
    }

    /// Returns true if the request follows a user prompt or a new anchor.
    fn is_at_boundary(&self) -> bool {
        // A message that an extension injects between two tool turns does not end the run.
        let last_step =
            self.projection.steps.iter().rfind(|step| !matches!(step, Step::Prompt(_, PromptAuthor::Extension)));
        last_step.and_then(Step::as_turn).is_none_or(|turn| turn.results.is_empty()) || self.find_new_anchor().is_some()
    }

    fn is_in_tool_loop(&self) -> bool {
        self.projection.steps.last().and_then(Step::as_turn).is_some_and(|turn| !turn.results.is_empty())
    }

    /// Returns the index of the last anchor if no reply follows it.
    fn find_new_anchor(&self) -> Option<usize> {
        self.branch.anchors.last().map(|(index, _)| *index).filter(|index| Some(*index) > self.branch.last_reply)
    }

    /// Returns true if a thinking block is bound to a prefix that has since changed.
    fn has_stale_thinking(&self) -> bool {
        let last_batch = self.branch.history.batches.last();
        let last_change = self
            .find_last_prefix_change()
            .max(last_batch.map(|batch| if batch.is_committed { batch.index } else { usize::MAX }));
        self.projection
            .turns()
            .any(|turn| self.policy.has_bound_thinking(self.branch, turn.reply) && Some(turn.reply.index) < last_change)
    }

    fn get_breakpoints(&self) -> &'a [CacheBreakpoint] {
        self.branch.history.find_last_committed().map_or(&[], |batch| &batch.metadata.breakpoints)
    }

    fn build_metadata(&self, FoldDecision { edits, end, .. }: &FoldDecision) -> FoldMetadata {
        let last_block = edits.list.iter().rev().find_map(|edit| Some((edit, edit.first_block_text.as_ref()?)));
        let breakpoints = match last_block {
            Some((edit, block)) => {
                let breakpoint =
                    CacheBreakpoint { entry: edit.target.clone(), text: find_unique_suffix(block).to_owned() };
                [breakpoint]
                    .into_iter()
                    .chain(self.find_breakpoints_before(edits).next().map(|(_, breakpoint)| breakpoint.clone()))
                    .collect()
            }
            None => self.get_breakpoints().to_vec(),
        };
        let previous_last_entry_id =
            self.branch.history.find_last_committed().and_then(|batch| batch.metadata.last_entry_id.clone());
        FoldMetadata {
            target_ids: edits.list.iter().map(|edit| edit.target.clone()).collect(),
            retained_target_ids: edits
                .list
                .iter()
                .filter(|edit| edit.retains_content())
                .map(|edit| edit.target.clone())
                .collect(),
            last_entry_id: self.projection.steps[..*end]
                .last()
                .map(|step| self.branch.get_entry_id(step.first_message().index))
                .or(previous_last_entry_id),
            breakpoints,
            removed_tokens: edits.count_removed_tokens(),
            rewritten_tokens: self.count_rewritten_tokens(edits),
            reused_tokens: self.count_reused_tokens(edits),
            read_price: self.policy.read_ratio * self.policy.input_price,
            write_price: self.policy.write_ratio * self.policy.input_price,
        }
    }
}
