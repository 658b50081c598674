//! Token usage and cost of model-based searches.

use serde_json::Value;
use thresh_host::Call;
use thresh_host::{Cost, Prices, Usage};
use thresh_http::json::parse_number;

pub(crate) fn parse_count(value: &Value) -> u64 {
    parse_number(value).unwrap_or_default() as u64
}

/// Parses the `usage` object of Anthropic's API or of the `claude` executable.
pub(crate) fn parse_anthropic_usage(usage: &Value) -> Usage {
    Usage {
        input: parse_count(&usage["input_tokens"]),
        output: parse_count(&usage["output_tokens"]),
        cache_read: parse_count(&usage["cache_read_input_tokens"]),
        cache_write: parse_count(&usage["cache_creation_input_tokens"]),
        ..Usage::default()
    }
}

/// Looks up `model` in the host's catalog. Returns zero prices if it is absent, as on the command line.
pub(crate) fn find_prices(call: &Call, provider: &str, model: &str) -> Prices {
    let models = call.host.list_models(call, Some(provider)).unwrap_or_default();
    models.into_iter().find(|entry| entry.id == model).map(|entry| entry.prices).unwrap_or_default()
}

/// Returns `token_usage` with its total and its cost at `prices`. `fee_usd` is added to the total cost.
pub(crate) fn add_costs(token_usage: Usage, prices: Prices, fee_usd: f64) -> Usage {
    let counts = [token_usage.input, token_usage.output, token_usage.cache_read, token_usage.cache_write];
    let rates = [prices.input, prices.output, prices.cache_read, prices.cache_write];
    let [input, output, cache_read, cache_write] =
        std::array::from_fn(|index| counts[index] as f64 * rates[index] / 1e6);
    let total = input + output + cache_read + cache_write + fee_usd;
    let total_tokens = counts.into_iter().fold(0, u64::saturating_add);
    Usage { total_tokens, cost: Cost { input, output, cache_read, cache_write, total }, ..token_usage }
}
