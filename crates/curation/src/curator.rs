//! Reranks an excerpt with a curator model, if the settings and prices call for it.

use anyhow::Result;
use thresh_host::Call;
use thresh_host::models::{Resolver, find_fast_model};
use thresh_host::{Model, Usage};
use thresh_output::{Curation, Excerpt};
use thresh_secrets::redact;
use thresh_text::tokens::estimate_tokens;
use thresh_text::truncate_to_line;

use crate::settings::CuratorSettings;
use crate::usage_log::CuratorUsage;

pub(crate) const AUTO: &str = "auto";
pub(crate) const LOCAL: &str = "local";
/// The values of `thresh.curator.model` that are not model names.
pub const CURATOR_MODES: [&str; 2] = [AUTO, LOCAL];

/// The reply contains only line ranges.
const MAX_OUTPUT_TOKENS: u32 = 256;
/// A token in the main context is written to the cache once (1.25) and read by about twenty later requests (0.1).
const LIFETIME_PRICE_MULTIPLIER: f64 = 1.25 + 20.0 * 0.1;
/// The cost of the extra request after a miss.
const MISS_COST_TOKENS: f32 = 2000.0;
/// The fraction of a low-confidence excerpt, and of its expected miss cost, that reranking is expected to remove.
const EXPECTED_REDUCTION: f64 = 0.5;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum CuratorChoice {
    Auto,
    Local,
    Named(String),
}

impl CuratorChoice {
    pub(crate) fn parse(setting: &str) -> Self {
        match setting.trim().to_lowercase().as_str() {
            AUTO | "" => Self::Auto,
            LOCAL => Self::Local,
            _ => Self::Named(setting.trim().to_owned()),
        }
    }

    /// Returns the curator model for this choice. `auto` uses only the session's provider.
    pub(crate) fn resolve_model(&self, call: &Call) -> Result<Option<Model>> {
        let session = call.session.model.as_ref();
        let list_models = |provider: Option<&str>| call.host.list_models(call, provider);
        match (self, session) {
            (Self::Named(name), _) => {
                let resolve = |catalog: &[Model]| {
                    Resolver { catalog, session, preferred: &[] }.resolve(Some(name)).map(|found| found.model.clone())
                };
                // The usual `provider/id` is found without fetching the whole catalogue.
                let provider = name.split('/').next();
                resolve(&list_models(provider)?).or_else(|_| resolve(&list_models(None)?)).map(Some)
            }
            (Self::Auto, Some(session)) => {
                Ok(find_fast_model(session, &list_models(Some(&session.provider))?).cloned())
            }
            (Self::Auto, None) | (Self::Local, _) => Ok(None),
        }
    }
}

pub(crate) struct RerankResult {
    model: String,
    pub usage: Usage,
    /// `None` after an error, a timeout or an unparsable reply.
    pub excerpt: Option<Excerpt>,
    pub warning: Option<String>,
}

impl RerankResult {
    pub(crate) fn to_curator_usage(&self) -> CuratorUsage {
        CuratorUsage {
            model: self.model.clone(),
            input_tokens: (self.usage.input + self.usage.cache_write) as u32,
            output_tokens: self.usage.output as u32,
            cached_tokens: self.usage.cache_read as u32,
            cost_usd: self.usage.cost.total,
        }
    }
}

/// Returns `None` if no curator model is needed. Fails if `thresh.curator` is invalid or the request cannot be sent.
pub(crate) fn rerank_excerpt(call: &Call, curation: &Curation) -> Result<Option<RerankResult>> {
    let Curation::Selected(selected) = curation else { return Ok(None) };
    let settings: CuratorSettings = call.read_settings()?;
    let choice = CuratorChoice::parse(&settings.model);
    if choice == CuratorChoice::Auto && !selected.is_uncertain() {
        return Ok(None);
    }
    let Some(model) = choice.resolve_model(call)? else { return Ok(None) };
    let rerank_prompt = selected.build_rerank_prompt();
    if choice == CuratorChoice::Auto {
        let prompt_tokens = estimate_tokens(&rerank_prompt.system) + estimate_tokens(&rerank_prompt.prompt);
        let expected_miss_tokens = (selected.miss_probability() * MISS_COST_TOKENS) as usize;
        let avoidable_tokens = estimate_tokens(&selected.excerpt().render("")) + expected_miss_tokens;
        if !call
            .session
            .model
            .as_ref()
            .is_some_and(|main| is_rerank_profitable(main, &model, avoidable_tokens, prompt_tokens))
        {
            return Ok(None);
        }
    }
    let reply = call.host.complete_prompt(
        call,
        &thresh_host::models::CompletionRequest {
            provider: model.provider.clone(),
            model: model.id.clone(),
            system: redact(&rerank_prompt.system).into_owned(),
            prompt: call.host.apply_result_hooks(call, &redact(&rerank_prompt.prompt))?,
            max_tokens: model.compute_max_output_tokens(MAX_OUTPUT_TOKENS),
            timeout_ms: settings.timeout_ms,
        },
    )?;
    let excerpt = (reply.stop_reason == "stop").then(|| selected.apply_rerank_reply(&reply.text)).flatten();
    let model = model.format_full_name();
    let timeout_message = format!("timed out after {} ms (thresh.curator.timeoutMs)", settings.timeout_ms);
    let cause = if reply.stop_reason == "aborted" { Some(timeout_message) } else { reply.describe_failure() };
    let warning = cause.map(|cause| {
        format!(
            "the curator model {model} failed, so the embedded selector's excerpt is used: {}",
            truncate_to_line(&cause, 200)
        )
    });
    Ok(Some(RerankResult { model, usage: reply.usage, excerpt, warning }))
}

/// Returns true if the expected savings exceed the curator model's cost. Always false if `main` has no price.
fn is_rerank_profitable(main: &Model, fast: &Model, avoidable_tokens: usize, prompt_tokens: usize) -> bool {
    let savings = EXPECTED_REDUCTION * avoidable_tokens as f64 * LIFETIME_PRICE_MULTIPLIER * main.prices.input;
    savings
        > prompt_tokens as f64 * fast.prices.input
            + f64::from(fast.compute_max_output_tokens(MAX_OUTPUT_TOKENS)) * fast.prices.output
}

#[cfg(test)]
mod tests {
    use thresh_host::Prices;

    use super::*;

    #[test]
    fn reranking_is_profitable_only_if_the_fast_model_is_much_cheaper() {
        let create_model =
            |input| Model { prices: Prices { input, output: 5.0 * input, ..Prices::default() }, ..Model::default() };
        let is_rerank_profitable =
            |main, fast| is_rerank_profitable(&create_model(main), &create_model(fast), 2_000, 6_000);
        assert_eq!(
            [is_rerank_profitable(10.0, 1.0), is_rerank_profitable(1.0, 1.0), is_rerank_profitable(0.0, 0.0)],
            [true, false, false]
        );
    }
}
