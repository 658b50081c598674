//! Measures what a run keeps out of the parent's context.

use thresh_host::Usage;
use thresh_host::agent_runtime::RunSavings;

use super::Run;

/// The usage of a run's first and latest successful requests.
#[derive(Default)]
pub(super) struct RequestBounds(Option<(Usage, Usage)>);

impl RequestBounds {
    pub(super) fn record_request(&mut self, usage: Usage) {
        self.0.get_or_insert((usage, usage)).1 = usage;
    }
}

fn count_input_tokens(usage: &Usage) -> u32 {
    (usage.input + usage.cache_read + usage.cache_write) as u32
}

impl Run {
    pub(crate) fn compute_savings(&self, has_answer: bool) -> RunSavings {
        let (context_tokens, overhead, overhead_usd) = match self.request_bounds.0.filter(|_| has_answer) {
            Some((first, latest)) => (
                count_input_tokens(&latest).saturating_sub(count_input_tokens(&first)),
                first,
                first.cost.total - first.cost.output,
            ),
            None => (0, self.total_usage(), self.total_usage().cost.total),
        };
        RunSavings { context_tokens, overhead_tokens: count_input_tokens(&overhead), overhead_usd }
    }
}
