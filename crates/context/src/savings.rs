//! Estimates the savings of folding on a branch, relative to the same session without folding.

use thresh_host::expand;
use thresh_session::fold_record::FoldMetadata;
use thresh_session::outline::EntryShape;

use thresh_session::branch::{Branch, get_string_argument};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Savings {
    pub batch_count: usize,
    /// Sum over all requests, minus the tokens of expanded calls.
    pub tokens_not_sent: i64,
    pub rewritten_tokens: usize,
    /// Avoided input cost.
    pub saved_usd: f64,
    /// Cost of the cache rewrites that folds and expansions caused.
    pub spent_usd: f64,
}

/// `compaction_limit` is the request size in tokens at which Pi compacts. `input_price` is that of uncached input.
pub(crate) fn compute_savings(branch: &Branch, compaction_limit: Option<usize>, input_price: f64) -> Savings {
    let mut savings = Savings::default();
    let mut batches = branch.history.batches.iter().filter(|batch| batch.is_committed).peekable();
    let mut metadata = &FoldMetadata::default();
    let (mut reduction_tokens, mut follows_rewrite) = (0, false);
    for (&index, entry) in &branch.entries {
        let mut written_tokens = 0;
        if let Some(batch) = batches.next_if(|batch| batch.index == index) {
            metadata = &batch.metadata;
            reduction_tokens += metadata.removed_tokens;
            written_tokens = metadata.rewritten_tokens;
            follows_rewrite = metadata.rewritten_tokens + metadata.reused_tokens > 0;
            savings.batch_count += 1;
            savings.rewritten_tokens += metadata.rewritten_tokens;
        }
        match &entry.shape {
            EntryShape::Compaction { .. } => reduction_tokens = 0,
            EntryShape::Reply(reply) if !reply.has_failed => {
                // Stock Pi would have compacted here, so earlier folds no longer count as savings.
                if compaction_limit.is_some_and(|compaction_limit| {
                    reply.token_count as i64 + reduction_tokens > compaction_limit as i64
                }) {
                    reduction_tokens = 0;
                }
                savings.tokens_not_sent += reduction_tokens;
                // Without a batch that rewrote the cache, the request would have been a hit.
                let price = match (
                    std::mem::take(&mut follows_rewrite) || reply.cache_read_tokens > 0,
                    reply.cache_write_tokens,
                ) {
                    (true, _) => metadata.read_price,
                    (false, 0) => input_price.min(metadata.write_price),
                    (false, _) => metadata.write_price,
                };
                savings.saved_usd += reduction_tokens as f64 * price / 1e6;
            }
            _ => {}
        }
        if let Some(exchange) = branch.get_exchange(index)
            && exchange.call.tool == expand::TOOL
            && get_string_argument(exchange.call, "id").is_some_and(|id| id.starts_with(expand::FOLDED_ID_PREFIX))
        {
            reduction_tokens -= exchange.count_tokens() as i64;
            written_tokens += exchange.count_tokens();
        }
        savings.spent_usd += written_tokens as f64 * (metadata.write_price - metadata.read_price) / 1e6;
    }
    savings
}
