//! A model's cache prices and its constraints on editing the request.

mod providers;
mod versions;

use serde::Deserialize;
use thresh_host::{Model, Prices};
use thresh_session::cache_observations::ModelObservations;
use thresh_session::outline::{ConfigChangeKind, ReplyOutline};
use ts_rs::TS;

use crate::environment::{CacheLifetime, Retention, Variables};
use thresh_session::branch::Branch;
use thresh_session::projection::Message;

pub(crate) use providers::CacheLookup;
use versions::is_binding_claude;
pub(crate) use versions::is_binding_gpt;

/// Model properties from Pi's catalogue and settings that [`thresh_host::Model`] lacks.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelTraits {
    pub short_cache_seconds: Option<f64>,
    pub long_cache_seconds: Option<f64>,
    pub has_binding_controls: bool,
    /// Pi appends changes up to this kind to the request, which preserves its prefix.
    pub max_appended_change: Option<ConfigChangeKind>,
    /// True if the endpoint accepts OpenAI's `prompt_cache_breakpoint`.
    pub accepts_breakpoints: bool,
    pub price_tiers: Vec<CatalogTier>,
    /// Pi compacts when fewer tokens than this are free.
    pub reserve_tokens: usize,
}

/// The prices of a whole request that has more than `input_tokens_above` tokens.
#[derive(Debug, Clone, Copy, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CatalogTier {
    pub input_tokens_above: f64,
    pub prices: Prices,
}

/// A request of at least `min_tokens` costs `multiplier` times as much per token as the current one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct PriceTier {
    pub min_tokens: usize,
    pub multiplier: f64,
}

/// Default cache prices relative to the input price.
const DEFAULT_READ_RATIO: f64 = 0.1;
const DEFAULT_WRITE_RATIO: f64 = 1.25;
const LONG_WRITE_RATIO: f64 = 2.0;

#[derive(Debug, Clone)]
pub(crate) struct CachePolicy {
    /// `provider/id`.
    pub model: String,
    /// True for a virtual model, for which Pi selects a model per request.
    pub is_routed: bool,
    /// USD per million input tokens, or zero if unknown.
    pub input_price: f64,
    /// Cache prices relative to `input_price`.
    pub read_ratio: f64,
    pub write_ratio: f64,
    /// `None` if unknown. The cache is then assumed not to expire.
    pub lifetime_ms: Option<i64>,
    pub min_cached_tokens: usize,
    pub lookup: CacheLookup,
    /// Number of most recent fold batches whose end has a cache marker.
    pub marked_breakpoint_count: usize,
    tiers: Vec<CatalogTier>,
    has_long_writes: bool,
    pub binds_thinking: bool,
    /// True if the provider silently discards reasoning after a fold. Unlike bound thinking, it stays in the request.
    pub discards_reasoning: bool,
    pub max_appended_change: Option<ConfigChangeKind>,
    /// The request size in tokens at which Pi compacts, if the context window is known.
    pub compaction_limit: Option<usize>,
}

impl CachePolicy {
    pub(crate) fn new(model: &Model, traits: &ModelTraits, variables: &Variables) -> Self {
        let is_anthropic = model.api == "anthropic-messages";
        let has_long_retention =
            variables.retention == Some(Retention::Long) && variables.fold_lifetime != Some(CacheLifetime::Short);
        let rules = providers::find_cache_rules(model);
        let catalog_seconds = [traits.short_cache_seconds, traits.long_cache_seconds];
        let retention_index = usize::from(has_long_retention);
        let seconds = catalog_seconds[retention_index].or(rules.lifetime_seconds.map(|pair| pair[retention_index]));
        let id = model.id.to_lowercase();
        let mut policy = Self {
            model: model.format_full_name(),
            is_routed: model.api == "pi-virtual",
            input_price: 0.0,
            read_ratio: DEFAULT_READ_RATIO,
            write_ratio: DEFAULT_WRITE_RATIO,
            lifetime_ms: seconds.map(|seconds| (seconds * 1000.0) as i64),
            min_cached_tokens: rules.min_tokens,
            lookup: rules.lookup,
            marked_breakpoint_count: match is_anthropic || traits.accepts_breakpoints {
                true => crate::markers::count_marked_breakpoints(variables),
                false => 0,
            },
            tiers: traits.price_tiers.clone(),
            has_long_writes: has_long_retention && is_anthropic,
            binds_thinking: (is_anthropic && traits.has_binding_controls) || is_binding_claude(&id),
            discards_reasoning: is_binding_gpt(&id),
            max_appended_change: traits.max_appended_change,
            compaction_limit: compute_compaction_limit(model, traits),
        };
        policy.tiers.sort_by(|a, b| a.input_tokens_above.total_cmp(&b.input_tokens_above));
        policy.set_prices(model.prices);
        policy
    }

    fn set_prices(&mut self, prices: Prices) {
        self.input_price = prices.input;
        (self.read_ratio, self.write_ratio) = match prices.input > 0.0 && prices.cache_read > 0.0 {
            true => ((prices.cache_read / prices.input).min(1.0), (prices.cache_write / prices.input).max(1.0)),
            false => (DEFAULT_READ_RATIO, DEFAULT_WRITE_RATIO),
        };
        if self.has_long_writes && self.write_ratio > 1.0 {
            self.write_ratio = LONG_WRITE_RATIO;
        }
    }

    /// Applies the price tier of a request of `token_count` tokens, and drops the rules that `branch` contradicts.
    pub(crate) fn adapt_to_branch(&mut self, branch: &Branch, token_count: usize) {
        if let Some(tier) = self.tiers.iter().rfind(|tier| token_count as f64 > tier.input_tokens_above) {
            self.set_prices(tier.prices);
        }
        let Some(observations) = self.get_observations(branch) else { return };
        self.lifetime_ms = observations.correct_lifetime(self.lifetime_ms);
        if !observations.reuses_prefix() {
            (self.lookup, self.marked_breakpoint_count) = (CacheLookup::Messages(0), 0);
        }
    }

    /// Returns `None` if the model has not replied on `branch`.
    pub(crate) fn get_observations<'a>(&self, branch: &'a Branch) -> Option<&'a ModelObservations> {
        branch.cache_observations.get((!self.is_routed).then_some(&self.model))
    }

    /// Returns the first more expensive tier above a request of `token_count` tokens.
    pub(crate) fn find_next_tier(&self, token_count: usize) -> Option<PriceTier> {
        let is_higher = |tier: &&CatalogTier| {
            tier.input_tokens_above >= token_count as f64
                && self.input_price > 0.0
                && tier.prices.input > self.input_price
        };
        self.tiers.iter().find(is_higher).map(|tier| PriceTier {
            min_tokens: tier.input_tokens_above as usize + 1,
            multiplier: tier.prices.input / self.input_price,
        })
    }

    /// Returns true if a fold inside a run would discard the reasoning of that run.
    pub(crate) fn requires_boundary(&self) -> bool {
        self.binds_thinking || self.discards_reasoning
    }

    /// Returns true if `reply` has thinking of this model that is bound to its prefix. Pi does not send another model's
    /// thinking, and that model may need it again: OpenAI rejects a call without its reasoning item.
    pub(crate) fn has_bound_thinking(&self, branch: &Branch, reply: Message) -> bool {
        let is_own =
            |reply: &ReplyOutline| reply.model == self.model || self.is_routed && !reply.api.contains("responses");
        self.binds_thinking && reply.is_signed() && branch.get_reply(reply.index).is_some_and(is_own)
    }
}

pub(crate) fn compute_compaction_limit(model: &Model, traits: &ModelTraits) -> Option<usize> {
    (model.context_window as usize).checked_sub(traits.reserve_tokens).filter(|limit| *limit > 0)
}
