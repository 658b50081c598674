//! Bills the planner's batches with an independent model of each provider's cache.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::*;

const PRICES: Prices = Prices { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25 };
const MINUTE_MS: i64 = 60_000;
const PREAMBLE_TOKENS: usize = 2000;

#[derive(Debug, Clone, Copy)]
struct Provider {
    /// The provider, id and protocol of the model.
    model: [&'static str; 3],
    lifetime_minutes: i64,
    min_tokens: usize,
    /// Number of blocks or messages in which a request finds an entry. `None` if any prefix is an entry.
    lookback: Option<usize>,
    accepts_markers: bool,
}

const CLAUDE: Provider = Provider {
    model: ["anthropic", "claude-sonnet-4-6", "anthropic-messages"],
    lifetime_minutes: 5,
    min_tokens: 1024,
    lookback: Some(20),
    accepts_markers: true,
};
const GPT: Provider = Provider { model: ["openai", "gpt-6.1-sol", "openai-responses"], lifetime_minutes: 30, ..CLAUDE };
const PROVIDERS: [Provider; 5] = [
    CLAUDE,
    Provider {
        model: ["amazon-bedrock", "us.anthropic.claude-sonnet-4-6", "bedrock"],
        accepts_markers: false,
        ..CLAUDE
    },
    GPT,
    Provider { model: ["openai-codex", "gpt-6.1-sol", "openai-codex-responses"], accepts_markers: false, ..GPT },
    Provider {
        model: ["deepseek", "deepseek-flash", "openai-completions"],
        lifetime_minutes: 600,
        min_tokens: 0,
        lookback: None,
        accepts_markers: false,
    },
];

/// The time at which the entry of each prefix hash expires.
type CacheEntries = HashMap<u64, i64>;

/// Returns the cost and the size of the next request of `session`, and updates `entries`.
fn bill_request(provider: Provider, session: &SimulatedSession, entries: &mut CacheEntries) -> (f64, usize) {
    let (branch, projection) = (&session.branch, Projection::new(&session.branch));
    let breakpoints = branch.history.find_last_committed().into_iter().flat_map(|batch| &batch.metadata.breakpoints);
    let marked_indices: Vec<_> =
        breakpoints.filter_map(|breakpoint| branch.find_entry_index(&breakpoint.entry)).collect();
    let (mut hasher, mut token_count, mut position) = (DefaultHasher::new(), PREAMBLE_TOKENS, 0);
    // The hash, size, lookback position and marker of the system prompt and of each message.
    let mut prefixes = vec![(0, token_count, 0, true)];
    for step in &projection.steps {
        for (offset, message) in step.messages().enumerate() {
            (message.index, format!("{:?}", message.blocks)).hash(&mut hasher);
            token_count += message.count_tokens();
            position += match (offset, provider.model[1].contains("claude")) {
                (0, true) => message.blocks.len() - message.count_calls().saturating_sub(1),
                (0, false) => usize::from(step.as_turn().is_none()),
                _ => usize::from(offset == 1),
            };
            let is_marked = provider.accepts_markers && marked_indices.contains(&message.index);
            prefixes.push((hasher.finish(), token_count, position, is_marked));
        }
    }
    let mut read_tokens = 0;
    for (hash, prefix_tokens, prefix_position, is_marked) in prefixes {
        let is_reachable = is_marked || provider.lookback.is_none_or(|lookback| position - prefix_position < lookback);
        if is_reachable && entries.get(&hash).is_some_and(|expiry_ms| *expiry_ms >= session.now_ms) {
            read_tokens = prefix_tokens;
        }
        let is_written = is_marked || prefix_tokens == token_count || provider.lookback.is_none();
        if is_written && prefix_tokens >= provider.min_tokens {
            entries.insert(hash, session.now_ms + provider.lifetime_minutes * MINUTE_MS);
        }
    }
    (PRICES.cache_read * read_tokens as f64 + PRICES.cache_write * (token_count - read_tokens) as f64, token_count)
}

/// Asserts the payback of each batch that is made for its cost or for a cold cache, and returns their number.
fn check_batches(provider: Provider, actions: &[(Action, i64)]) -> usize {
    let [provider_name, id, api] = provider.model;
    let mut session = SimulatedSession::new(id, api, PRICES, false);
    session.model.provider = provider_name.into();
    session.traits.accepts_breakpoints = provider.accepts_markers;
    let (mut entries, mut batch_count) = (CacheEntries::new(), 0);
    for (action, idle_minutes) in actions {
        session.apply_action(action);
        session.now_ms += idle_minutes * MINUTE_MS;
        let policy = CachePolicy::new(&session.model, &session.traits, &Variables::parse(&|_| None));
        let planner = Planner::new(&session.branch, policy, ContextSettings::default(), true, session.now_ms);
        let log_message = planner.plan_request().1.unwrap_or_default();
        if log_message.is_empty() {
            bill_request(provider, &session, &mut entries);
            continue;
        }
        let (unfolded_cost, unfolded_tokens) = bill_request(provider, &session, &mut entries.clone());
        assert!(session.apply_planned_batch());
        let (folded_cost, folded_tokens) = bill_request(provider, &session, &mut entries);
        let horizon = match log_message.split_once(", horizon ") {
            Some((_, horizon)) => horizon.parse().unwrap(),
            None if log_message.contains("ColdCache") => 1.0,
            None => continue,
        };
        let later_savings = PRICES.cache_read * (unfolded_tokens - folded_tokens) as f64 * (horizon - 1.0);
        assert!(
            folded_cost - unfolded_cost <= later_savings,
            "{provider:?}, {log_message}: {folded_cost} > {unfolded_cost} + {later_savings}"
        );
        batch_count += usize::from(horizon > 1.0);
    }
    batch_count
}

#[test]
fn a_batch_recovers_its_cost_within_the_planned_horizon() {
    use proptest::strategy::ValueTree;

    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let idle_minutes = prop_oneof![60 => Just(0_i64), 2 => 1..12_i64, 1 => 12..90_i64];
    let sessions = (generate_actions(), prop::collection::vec(idle_minutes, 120));
    for provider in PROVIDERS {
        let mut check_session = |_| {
            let (mut actions, idle_minutes) = sessions.new_tree(&mut runner).unwrap().current();
            // Each remaining action has one request.
            actions.retain(|action| !matches!(action, Action::SteeringMessage));
            check_batches(provider, &actions.into_iter().zip(idle_minutes).collect::<Vec<_>>())
        };
        let batch_count: usize = (0..6).map(&mut check_session).sum();
        assert!(batch_count >= 3, "{provider:?} had only {batch_count} batches for cost");
    }
}
