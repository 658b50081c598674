//! Anthropic's server-side search tool. Requires an API key: a subscription's OAuth token must not be used.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use thresh_host::credentials::CredentialSource;
use thresh_http::json::{UNKNOWN_FORMAT, get_items, get_string};
use thresh_http::{Request, build_endpoint_url};
use thresh_text::truncate_to_line;

use super::{NO_SEARCH_ERROR, SearchContext, select_base_url};
use crate::search::results::SearchResults;
use crate::usage::{parse_anthropic_usage, parse_count};

pub(super) const CREDENTIAL_SOURCE: CredentialSource =
    CredentialSource::from_provider("anthropic", &["ANTHROPIC_API_KEY"]).without_oauth();
const DEFAULT_MODEL: &str = "claude-haiku-5-5";
const USD_PER_SEARCH: f64 = 0.01;
const MAX_REQUESTS: usize = 3;
const RESULT_BLOCK_TYPE: &str = "web_search_tool_result";

pub(super) fn search_web(context: &mut SearchContext) -> Result<SearchResults> {
    let (credential, settings) = (CREDENTIAL_SOURCE.find_credential(context.call)?, &context.settings.anthropic);
    let model = settings.model.as_deref().unwrap_or(DEFAULT_MODEL);
    let base = select_base_url(&settings.base_url, &credential, "https://api.anthropic.com");
    let url = build_endpoint_url(base.trim_end_matches('/').trim_end_matches("/v1"), "/v1/messages")?;
    let mut blocks: Vec<Value> = Vec::new();
    for _ in 0..MAX_REQUESTS {
        let mut messages = vec![json!({ "role": "user", "content": context.build_prompt() })];
        messages.extend((!blocks.is_empty()).then(|| json!({ "role": "assistant", "content": blocks })));
        let tool = json!({ "type": "web_search_20250305", "name": "web_search", "max_uses": 2 });
        let body = json!({ "model": model, "max_tokens": 2048, "messages": messages, "tools": [tool] });
        let request = Request::post(url.clone(), &body).secret_header("x-api-key", &credential.token);
        let response = context.client.send(&request.header("anthropic-version", "2023-06-01"))?.into_json()?;
        let search_count = parse_count(&response["usage"]["server_tool_use"]["web_search_requests"]);
        context.record_usage(
            "anthropic",
            model,
            parse_anthropic_usage(&response["usage"]),
            search_count as f64 * USD_PER_SEARCH,
        );
        blocks.extend_from_slice(response["content"].as_array().context(UNKNOWN_FORMAT)?);
        if response["stop_reason"] != "pause_turn" {
            break;
        }
    }
    parse_results(&blocks)
}

fn parse_results(blocks: &[Value]) -> Result<SearchResults> {
    let tool_results =
        || blocks.iter().filter(|block| block["type"] == RESULT_BLOCK_TYPE).map(|block| &block["content"]);
    let mut results = SearchResults::default();
    for citation in blocks.iter().flat_map(|block| get_items(&block["citations"])) {
        results.add_json_hit(citation, get_string(&citation["cited_text"]));
    }
    tool_results().flat_map(get_items).for_each(|hit| results.add_json_hit(hit, ""));
    if !results.has_hits() {
        // A failed search returns HTTP 200, with an error object instead of the result array.
        return match tool_results().find(|content| **content != json!([])) {
            Some(error) => {
                bail!(
                    "the search failed: {}",
                    truncate_to_line(error["error_code"].as_str().unwrap_or(UNKNOWN_FORMAT), 60)
                )
            }
            None => tool_results().next().map(|_| results).context(NO_SEARCH_ERROR),
        };
    }
    // Text before the last result block only announces the search.
    let answer_blocks = blocks.rsplit(|block| block["type"] == RESULT_BLOCK_TYPE).next().unwrap_or_default();
    results.answer = answer_blocks.iter().map(|block| get_string(&block["text"])).collect();
    Ok(results)
}
