//! The state of the provider's cache, and the part of it that a fold batch invalidates.

use thresh_session::fold_record::CacheBreakpoint;
use thresh_session::outline::{BlockOutline, ConfigChangeKind};
use thresh_session::projection::Step;

use super::Planner;
use crate::cache_policy::CacheLookup;
use crate::edits::Edits;

/// `Number.MAX_SAFE_INTEGER`, for a cache without a known lifetime.
const MAX_DEADLINE_MS: i64 = (1 << 53) - 1;

impl<'a> Planner<'a> {
    /// Returns true if the provider is known to have no usable cache entry for the next request.
    pub(super) fn is_cache_cold(&self) -> bool {
        let Some(observations) = self.policy.get_observations(self.branch) else { return true };
        // The capabilities of the model behind a virtual one are unknown.
        let survives_change =
            |kind| observations.survives_change(kind).unwrap_or(self.policy.is_routed || self.is_appended(kind));
        let mut changes = self.branch.cache_observations.iter_config_changes();
        let last_batch = self.branch.history.batches.last();
        self.is_expired(observations.last_use_ms)
            || last_batch.is_some_and(|batch| !batch.is_committed)
            // A batch in another model's request changed the prefix that this model has cached.
            || last_batch.is_some_and(|batch| (observations.last_reply..self.branch.last_reply.unwrap_or(0)).contains(&batch.index))
            || self.branch.last_compaction > Some(observations.last_reply)
            || changes.any(|(kind, index)| index > observations.last_reply && !survives_change(kind))
    }

    /// Returns the Unix time at which the entry that the next request writes expires.
    pub(super) fn compute_cache_deadline(&self) -> i64 {
        self.policy.lifetime_ms.map_or(MAX_DEADLINE_MS, |lifetime_ms| self.now_ms.saturating_add(lifetime_ms))
    }

    /// Returns the index of the last entry at which Pi changed the request prefix.
    pub(super) fn find_last_prefix_change(&self) -> Option<usize> {
        let changes = self.branch.cache_observations.iter_config_changes();
        changes
            .filter(|(kind, _)| !self.is_appended(*kind))
            .map(|(_, index)| index)
            .max()
            .max(self.branch.last_compaction)
    }

    /// Returns the entry index from which the provider caches the request again if entry `first_edit_index` changes.
    pub(super) fn find_rewrite_start(&self, first_edit_index: usize) -> usize {
        let start_index = match self.policy.lookup {
            CacheLookup::AnyPrefix => first_edit_index,
            CacheLookup::Blocks(_) | CacheLookup::Messages(_) => {
                let marked_index = self.iter_marked_breakpoints(first_edit_index).next().map(|(index, _)| index + 1);
                marked_index.max(self.find_cached_request_end(first_edit_index)).unwrap_or(0)
            }
        };
        let count_prefix_tokens =
            || self.projection.count_tokens().saturating_sub(self.projection.count_tokens_in(start_index..));
        let min_tokens = self.policy.min_cached_tokens;
        if start_index > 0 && min_tokens > 0 && count_prefix_tokens() < min_tokens { 0 } else { start_index }
    }

    /// Counts the cached tokens that remain in the request and that `edits` invalidate.
    pub(super) fn count_rewritten_tokens(&self, edits: &Edits) -> usize {
        let Some((start_index, first_uncached_index)) = self.find_invalidated_bounds(edits) else { return 0 };
        let cached_edits = edits.removed_tokens_by_index.iter().filter(|(index, _)| *index < first_uncached_index);
        let removed_tokens: i64 = cached_edits.map(|(_, tokens)| tokens).sum();
        let summary_tokens = if start_index == 0 { self.projection.summary_tokens } else { 0 };
        let invalidated_tokens = summary_tokens + self.projection.count_tokens_in(start_index..first_uncached_index);
        (invalidated_tokens as i64 - removed_tokens).max(0) as usize
    }

    /// Counts the tokens of the messages that are still read from the cache after `edits`.
    pub(super) fn count_reused_tokens(&self, edits: &Edits) -> usize {
        self.find_invalidated_bounds(edits).map_or(0, |(start_index, _)| self.projection.count_tokens_in(..start_index))
    }

    /// Returns the marked breakpoints that precede all `edits`, newest first, each with its entry index.
    pub(super) fn find_breakpoints_before(&self, edits: &Edits) -> impl Iterator<Item = (usize, &'a CacheBreakpoint)> {
        self.iter_marked_breakpoints(edits.removed_tokens_by_index.first().map_or(usize::MAX, |(index, _)| *index))
    }

    fn iter_marked_breakpoints(&self, end_index: usize) -> impl Iterator<Item = (usize, &'a CacheBreakpoint)> {
        let marked = self.get_breakpoints().iter().take(self.policy.marked_breakpoint_count);
        marked
            .filter_map(|breakpoint| Some((self.branch.find_entry_index(&breakpoint.entry)?, breakpoint)))
            .filter(move |(index, _)| *index < end_index)
    }

    /// Returns the start and the exclusive end of the cached entries that `edits` invalidate.
    fn find_invalidated_bounds(&self, edits: &Edits) -> Option<(usize, usize)> {
        let (first_edit_index, _) = edits.removed_tokens_by_index.first()?;
        let observations = self.policy.get_observations(self.branch).filter(|_| !self.is_cache_cold())?;
        Some((self.find_rewrite_start(*first_edit_index), observations.last_reply))
    }

    /// Returns the index of the last reply up to `max_index` whose own request is cached and within the lookback.
    fn find_cached_request_end(&self, max_index: usize) -> Option<usize> {
        let (lookback, count_positions): (usize, fn(&Step) -> usize) = match self.policy.lookup {
            CacheLookup::AnyPrefix => return None,
            CacheLookup::Blocks(block_count) => (block_count, count_lookback_blocks),
            CacheLookup::Messages(message_count) => (message_count, |_| 1),
        };
        let reachable_steps = self.projection.steps.iter().rev().scan(0, |position_count, step| {
            *position_count += count_positions(step);
            (*position_count < lookback).then_some(step)
        });
        let mut reply_indices = reachable_steps.filter_map(Step::as_turn).map(|turn| turn.reply.index);
        let index = reply_indices.find(|index| *index <= max_index)?;
        let last_change =
            self.find_last_prefix_change().max(self.branch.history.batches.last().map(|batch| batch.index));
        let is_cached = Some(index) > last_change
            && self.branch.get_reply(index)?.model == self.policy.model
            && !self.is_expired(self.branch.entries[&index].timestamp_ms);
        is_cached.then_some(index)
    }

    fn is_appended(&self, kind: ConfigChangeKind) -> bool {
        Some(kind) <= self.policy.max_appended_change
    }

    fn is_expired(&self, last_use_ms: i64) -> bool {
        self.policy.lifetime_ms.is_some_and(|lifetime_ms| self.now_ms - last_use_ms > lifetime_ms)
    }
}

/// Counts the positions of `step` in Anthropic's lookback. A turn's calls count as one, and so do its results.
fn count_lookback_blocks(step: &Step) -> usize {
    let other_blocks = step.first_message().blocks.iter().filter(|block| !matches!(block, BlockOutline::Call(_)));
    other_blocks.count() + 2 * usize::from(step.as_turn().is_some_and(|turn| !turn.results.is_empty()))
}
