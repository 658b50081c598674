//! Combines the savings of excerpts, folds and subagents on a branch into one figure.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use thresh_host::agent_runtime::RunSavings;
use thresh_host::{Call, Prices};
use thresh_session::branch::Branch;
use thresh_session::cache::fetch_full_branch;
use thresh_session::outline::{EntryShape, ReplyOutline};
use thresh_text::format::{format_count, pluralize};
use ts_rs::TS;

use crate::cache_policy::{ModelTraits, compute_compaction_limit};
use crate::savings::compute_savings;

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SavingsRequest {
    pub traits: ModelTraits,
    /// The `savedTokens` of each excerpt, fetch and expansion, by entry id.
    #[ts(type = "Record<string, number>")]
    pub saved_tokens: HashMap<String, i64>,
    /// The subagent runs whose results each entry contains, by entry id.
    pub runs: HashMap<String, Vec<RunSavings>>,
    /// The cost of the curator model requests.
    pub curator_usd: f64,
    /// The prices of the models that replied, by `provider/id`.
    pub prices: HashMap<String, Prices>,
}

#[derive(Debug, Default)]
struct NetSavings {
    /// Sum over all requests.
    tokens: i64,
    usd: f64,
    request_count: u64,
}

/// Returns one line of at most 80 columns, or `None` if nothing was saved or spent.
pub fn describe_savings(call: &Call, request: &SavingsRequest) -> Result<Option<String>> {
    let model = call.session.model.clone().unwrap_or_default();
    let limit = compute_compaction_limit(&model, &request.traits);
    Ok(format_savings(&compute_net_savings(&fetch_full_branch(call)?, request, limit, model.prices.input)))
}

fn compute_net_savings(
    branch: &Branch,
    request: &SavingsRequest,
    compaction_limit: Option<usize>,
    input_price: f64,
) -> NetSavings {
    let folding = compute_savings(branch, compaction_limit, input_price);
    let mut savings = NetSavings {
        tokens: folding.tokens_not_sent - folding.rewritten_tokens as i64,
        usd: folding.saved_usd - folding.spent_usd - request.curator_usd,
        request_count: branch.reply_count as u64,
    };
    let batches = branch.history.batches.iter().filter(|batch| batch.is_committed);
    let removed_tokens: HashMap<_, _> = batches.map(|batch| (batch.index, batch.metadata.removed_tokens)).collect();
    // Tokens that stock Pi would have sent before, and those that it would send for the first time.
    let (mut cached_tokens, mut new_tokens, mut folded_tokens) = (0, 0, 0);
    for (index, entry) in &branch.entries {
        new_tokens += request.saved_tokens.get(&entry.id).unwrap_or(&0);
        for run in request.runs.get(&entry.id).into_iter().flatten() {
            // The child has paid for sending these tokens the first time.
            cached_tokens += i64::from(run.context_tokens);
            savings.tokens -= i64::from(run.overhead_tokens);
            savings.usd -= run.overhead_usd;
        }
        folded_tokens += removed_tokens.get(index).unwrap_or(&0);
        match &entry.shape {
            EntryShape::Compaction { .. } => (cached_tokens, folded_tokens) = (0, 0),
            EntryShape::Reply(reply) if !reply.has_failed => {
                let stock_tokens = reply.token_count as i64 + cached_tokens + new_tokens + folded_tokens;
                // Stock Pi would have compacted here, so earlier excerpts no longer count as savings.
                if compaction_limit.is_some_and(|limit| stock_tokens > limit as i64) {
                    (cached_tokens, folded_tokens) = (0, 0);
                }
                if let Some(prices) = request.prices.get(&reply.model) {
                    savings.usd += compute_input_usd(reply, prices, cached_tokens, new_tokens);
                }
                cached_tokens += std::mem::take(&mut new_tokens);
                savings.tokens += cached_tokens;
            }
            _ => {}
        }
    }
    savings
}

/// Prices additional tokens in the way that the provider billed the request of `reply`.
fn compute_input_usd(reply: &ReplyOutline, prices: &Prices, cached_tokens: i64, new_tokens: i64) -> f64 {
    let write_price = if reply.cache_write_tokens > 0 { prices.cache_write } else { prices.input };
    let read_price = if reply.cache_read_tokens > 0 { prices.cache_read } else { write_price };
    (cached_tokens as f64 * read_price + new_tokens as f64 * write_price) / 1e6
}

fn format_savings(&NetSavings { tokens, usd, request_count }: &NetSavings) -> Option<String> {
    let select_verb = |is_loss| if is_loss { "cost" } else { "saved" };
    let (count, requests) = (format_count(tokens.abs()), pluralize(request_count, "request"));
    let amount = format!("Thresh {} ~${:.2} net", select_verb(usd < 0.0), usd.abs());
    let comparative = if tokens < 0 { "more" } else { "fewer" };
    match (usd.abs() >= 0.005, tokens != 0) {
        (true, true) => Some(format!("{amount} ({count} {comparative} input tokens in {requests})")),
        (true, false) => Some(amount),
        (false, true) => Some(format!("Thresh {} ~{count} input tokens net in {requests}", select_verb(tokens < 0))),
        (false, false) => None,
    }
}

#[test]
fn the_line_omits_zeros_and_states_a_loss() {
    let format_line = |tokens, usd| format_savings(&NetSavings { tokens, usd, request_count: 31 }).unwrap_or_default();
    assert_eq!(format_line(1_200_000, 0.42), "Thresh saved ~$0.42 net (1.2M fewer input tokens in 31 requests)");
    assert_eq!(format_line(-900, -0.02), "Thresh cost ~$0.02 net (900 more input tokens in 31 requests)");
    assert_eq!(format_line(5_000, 0.004), "Thresh saved ~5.0k input tokens net in 31 requests");
    assert_eq!(format_line(0, 0.0), "");
}
