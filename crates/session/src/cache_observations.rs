//! What the cached-token counts of replies show about each model's prompt cache.

use std::collections::{BTreeMap, HashMap};

use crate::fold_record::FoldState;
use crate::outline::{ConfigChangeKind, ReplyOutline};

/// Fewer conversation tokens than this are not evidence. It is the largest documented minimum cacheable size.
const MIN_EVIDENCE_TOKENS: usize = 4096;
/// The shortest documented lifetime. A miss after a shorter idle time is not an expiry.
const MIN_LIFETIME_MS: i64 = 300_000;
/// Caches are best-effort, so a single miss does not contradict an assumption.
const MIN_MISS_COUNT: usize = 2;

#[derive(Default)]
pub struct CacheObservations {
    by_model: HashMap<String, ModelObservations>,
    /// The model of the last reply.
    last_model: String,
    /// Index of the last change of each kind.
    config_changes: BTreeMap<ConfigChangeKind, usize>,
    last_compaction: Option<usize>,
    /// The conversation tokens that the pending fold batch expects to read from the cache.
    expected_reused_tokens: Option<usize>,
}

#[derive(Default)]
pub struct ModelObservations {
    pub last_reply: usize,
    /// Unix time at which the provider last read or wrote the cache.
    pub last_use_ms: i64,
    /// Size of the smallest request. Another session may keep that much cached: the system prompt and the tools.
    min_request_tokens: usize,
    last_request_tokens: usize,
    /// Some providers do not report cached tokens, so zero means a miss only after a nonzero count.
    reports_reads: bool,
    max_hit_idle_ms: i64,
    /// The shortest idle times above `max_hit_idle_ms` that ended in a miss, in ascending order.
    miss_idle_times_ms: Vec<i64>,
    /// True if the cache survived the last conclusive change of that kind.
    survived_changes: BTreeMap<ConfigChangeKind, bool>,
    /// Number of consecutive fold batches whose unchanged prefix was not read from the cache.
    prefix_miss_count: usize,
}

impl CacheObservations {
    /// Returns the observations of `model`, or of the model that replied last if it is `None`.
    pub fn get(&self, model: Option<&str>) -> Option<&ModelObservations> {
        self.by_model.get(model.unwrap_or(&self.last_model))
    }

    /// Returns each kind of change that has occurred, with the index of its last entry.
    pub fn iter_config_changes(&self) -> impl Iterator<Item = (ConfigChangeKind, usize)> {
        self.config_changes.iter().map(|(kind, index)| (*kind, *index))
    }

    pub(crate) fn record_config_change(&mut self, index: usize, kind: ConfigChangeKind) {
        self.config_changes.insert(kind, index);
    }

    pub(crate) fn record_compaction(&mut self, index: usize) {
        self.last_compaction = Some(index);
    }

    pub(crate) fn record_fold(&mut self, state: &FoldState) {
        self.expected_reused_tokens = match state {
            FoldState::Attempted(metadata) => Some(metadata.reused_tokens),
            _ => None,
        };
    }

    pub(crate) fn record_refresh(&mut self, timestamp_ms: i64) {
        if let Some(observations) = self.by_model.get_mut(&self.last_model) {
            observations.last_use_ms = timestamp_ms;
        }
    }

    /// Records the successful `reply` at `index`, whose request ran from `start_ms` to `end_ms`.
    pub(crate) fn record_reply(&mut self, index: usize, reply: &ReplyOutline, start_ms: i64, end_ms: i64) {
        let request_tokens = reply.input_tokens + reply.cache_read_tokens + reply.cache_write_tokens;
        let reused_tokens = self.expected_reused_tokens.take();
        let observations = (self.by_model.entry(reply.model.clone()))
            .or_insert_with(|| ModelObservations { min_request_tokens: request_tokens, ..Default::default() });
        observations.reports_reads |= reply.cache_read_tokens > 0;
        if observations.reports_reads && observations.last_request_tokens > 0 {
            let changes = self.config_changes.iter().filter(|(_, index)| **index > observations.last_reply);
            let request = Request {
                idle_ms: start_ms - observations.last_use_ms,
                change: changes.map(|(kind, _)| *kind).max(),
                is_rewritten: self.last_compaction > Some(observations.last_reply) || self.last_model != reply.model,
                reused_tokens,
            };
            observations.record_read(&request, reply.cache_read_tokens);
        }
        observations.min_request_tokens = observations.min_request_tokens.min(request_tokens);
        (observations.last_reply, observations.last_use_ms) = (index, end_ms);
        observations.last_request_tokens = request_tokens;
        self.last_model.clone_from(&reply.model);
    }
}

/// How a request differs from the previous one to the same model.
struct Request {
    idle_ms: i64,
    change: Option<ConfigChangeKind>,
    /// True if earlier messages may have changed for another reason than the request's own fold batch.
    is_rewritten: bool,
    reused_tokens: Option<usize>,
}

impl ModelObservations {
    fn record_read(&mut self, request: &Request, read_tokens: usize) {
        let is_hit = read_tokens >= self.min_request_tokens + MIN_EVIDENCE_TOKENS / 2;
        let is_recent = request.idle_ms < MIN_LIFETIME_MS;
        if is_hit {
            self.max_hit_idle_ms = self.max_hit_idle_ms.max(request.idle_ms);
            self.miss_idle_times_ms.retain(|idle_ms| *idle_ms > request.idle_ms);
            self.survived_changes.extend(request.change.map(|kind| (kind, true)));
        }
        let is_miss = !is_hit && self.last_request_tokens >= self.min_request_tokens + MIN_EVIDENCE_TOKENS;
        match (request.reused_tokens, request.change) {
            _ if request.is_rewritten => {}
            (Some(reused_tokens), None) if is_recent && reused_tokens >= MIN_EVIDENCE_TOKENS => {
                self.prefix_miss_count = if read_tokens < reused_tokens / 2 { self.prefix_miss_count + 1 } else { 0 };
            }
            (None, Some(kind)) if is_miss && is_recent => {
                self.survived_changes.insert(kind, false);
            }
            (None, None) if is_miss && !is_recent && request.idle_ms > self.max_hit_idle_ms => {
                self.miss_idle_times_ms.push(request.idle_ms);
                self.miss_idle_times_ms.sort_unstable();
                self.miss_idle_times_ms.truncate(MIN_MISS_COUNT);
            }
            _ => {}
        }
    }

    /// Returns the cache lifetime, given the `documented_ms` one. `None` means unknown.
    pub fn correct_lifetime(&self, documented_ms: Option<i64>) -> Option<i64> {
        // A hit within `MIN_LIFETIME_MS` says nothing about a provider's lifetime.
        let trusted_ms = documented_ms.filter(|lifetime_ms| self.max_hit_idle_ms <= MIN_LIFETIME_MS.max(*lifetime_ms));
        trusted_ms.into_iter().chain(self.miss_idle_times_ms.get(MIN_MISS_COUNT - 1).copied()).min()
    }

    /// Returns whether the cache survives a change of `kind`, or `None` if no reply has shown it.
    pub fn survives_change(&self, kind: ConfigChangeKind) -> Option<bool> {
        self.survived_changes.get(&kind).copied()
    }

    /// Returns false if the provider does not read the prefix that a fold batch leaves unchanged from its cache.
    pub fn reuses_prefix(&self) -> bool {
        self.prefix_miss_count < MIN_MISS_COUNT
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fold_record::FoldMetadata;

    const MINUTE_MS: i64 = 60_000;

    /// A session whose first request has 3,000 tokens and whose later ones have 50,000.
    #[derive(Default)]
    struct Timeline {
        observations: CacheObservations,
        index: usize,
        now_ms: i64,
    }

    impl Timeline {
        fn new(reported_read_tokens: usize) -> Self {
            let mut timeline = Self::default();
            timeline.observations.record_reply(0, &ReplyOutline { input_tokens: 3000, ..Default::default() }, 0, 0);
            timeline.reply_after(0, reported_read_tokens);
            timeline
        }

        fn reply_after(&mut self, idle_minutes: i64, cache_read_tokens: usize) -> &ModelObservations {
            (self.index, self.now_ms) = (self.index + 2, self.now_ms + idle_minutes * MINUTE_MS);
            let reply =
                ReplyOutline { input_tokens: 50_000 - cache_read_tokens, cache_read_tokens, ..Default::default() };
            self.observations.record_reply(self.index, &reply, self.now_ms, self.now_ms);
            self.observations.get(None).unwrap()
        }
    }

    #[test]
    fn two_misses_set_a_lifetime_and_a_later_hit_removes_it() {
        let mut timeline = Timeline::new(3000);
        assert_eq!(timeline.reply_after(8, 3000).correct_lifetime(None), None);
        assert_eq!(timeline.reply_after(12, 0).correct_lifetime(Some(30 * MINUTE_MS)), Some(12 * MINUTE_MS));
        assert_eq!(timeline.reply_after(20, 49_000).correct_lifetime(Some(30 * MINUTE_MS)), Some(30 * MINUTE_MS));
        assert_eq!(timeline.reply_after(40, 49_000).correct_lifetime(Some(30 * MINUTE_MS)), None);
    }

    #[test]
    fn a_provider_without_cached_token_counts_contradicts_nothing() {
        let mut timeline = Timeline::new(0);
        timeline.reply_after(8, 0);
        assert_eq!(timeline.reply_after(12, 0).correct_lifetime(None), None);
    }

    #[test]
    fn the_last_reply_after_a_tool_change_decides_whether_the_cache_survives_one() {
        let mut timeline = Timeline::new(3000);
        for (read_tokens, expected) in [(0, false), (49_000, true)] {
            timeline.observations.record_config_change(timeline.index + 1, ConfigChangeKind::ToolAddition);
            let observations = timeline.reply_after(0, read_tokens);
            assert_eq!(observations.survives_change(ConfigChangeKind::ToolAddition), Some(expected));
            assert_eq!(observations.survives_change(ConfigChangeKind::ToolRemoval), None);
        }
    }

    #[test]
    fn two_consecutive_batches_that_miss_their_prefix_disable_its_reuse() {
        let mut timeline = Timeline::new(3000);
        for (read_tokens, expected) in [(3000, true), (23_000, true), (3000, true), (3000, false)] {
            let metadata = FoldMetadata { reused_tokens: 20_000, ..Default::default() };
            timeline.observations.record_fold(&FoldState::Attempted(metadata));
            assert_eq!(timeline.reply_after(0, read_tokens).reuses_prefix(), expected);
        }
    }
}
