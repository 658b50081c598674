//! Backends that use OpenAI's Responses API: OpenAI, xAI and Codex.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use thresh_host::credentials::{CodexLogin, CredentialSource};
use thresh_host::{Prices, Usage};
use thresh_http::json::{UNKNOWN_FORMAT, extract_error_message, get_items, get_string, parse_number};
use thresh_http::{Request, Response, build_endpoint_url};
use thresh_text::truncate_to_line;

use super::{NO_SEARCH_ERROR, SEARCH_INSTRUCTION, SearchContext, select_base_url};
use crate::search::results::SearchResults;
use crate::usage::{add_costs, parse_count};

pub(super) const OPENAI_SOURCE: CredentialSource = CredentialSource::from_provider("openai", &["OPENAI_API_KEY"]);
pub(super) const XAI_SOURCE: CredentialSource = CredentialSource::from_provider("xai", &["XAI_API_KEY"]);
const OPENAI_MODEL: &str = "gpt-6-luna";
const XAI_MODEL: &str = "grok-4.3";
const OPENAI_USD_PER_SEARCH: f64 = 0.01;
const XAI_USD_PER_SEARCH: f64 = 0.005;
const XAI_TICKS_PER_USD: f64 = 1e10;

pub(super) fn search_openai(context: &mut SearchContext) -> Result<SearchResults> {
    let (credential, settings) = (OPENAI_SOURCE.find_credential(context.call)?, &context.settings.openai);
    let model = settings.model.as_deref().unwrap_or(OPENAI_MODEL);
    let url = build_endpoint_url(
        select_base_url(&settings.base_url, &credential, "https://api.openai.com/v1"),
        "/responses",
    )?;
    let request = Request::post(url, &build_openai_body(model, context.query, credential.is_oauth))
        .bearer_auth(&credential.token);
    let response = ModelResponse::from_http_response(context.client.send(&request)?)?;
    let fee_usd = if credential.is_oauth { 0.0 } else { response.count_searches() * OPENAI_USD_PER_SEARCH };
    context.record_usage("openai", model, response.parse_usage(), fee_usd);
    response.parse_results()
}

pub(super) fn search_codex(context: &mut SearchContext) -> Result<SearchResults> {
    let (login, settings) = (CodexLogin::find(context.call)?, &context.settings.codex);
    let model = settings.model.as_deref().unwrap_or(OPENAI_MODEL);
    let url = login.build_url(settings.base_url.as_deref(), "/codex/responses")?;
    let request = Request::post(url, &build_openai_body(model, context.query, true))
        .header("accept", "text/event-stream")
        .header("openai-beta", "responses=experimental");
    let response = ModelResponse::from_http_response(login.send_request(&context.client, request)?)?;
    context.record_usage("openai-codex", model, response.parse_usage(), 0.0);
    response.parse_results()
}

pub(super) fn search_xai(context: &mut SearchContext) -> Result<SearchResults> {
    let (credential, settings) = (XAI_SOURCE.find_credential(context.call)?, &context.settings.xai);
    let model = settings.model.as_deref().unwrap_or(XAI_MODEL);
    let url =
        build_endpoint_url(select_base_url(&settings.base_url, &credential, "https://api.x.ai/v1"), "/responses")?;
    let body =
        json!({ "model": model, "input": context.build_prompt(), "tools": [{ "type": "web_search" }], "store": false });
    let response = ModelResponse::from_http_response(
        context.client.send(&Request::post(url, &body).bearer_auth(&credential.token))?,
    )?;
    match parse_number(&response.body["usage"]["cost_in_usd_ticks"]) {
        Some(cost_ticks) => {
            *context.usage += add_costs(response.parse_usage(), Prices::default(), cost_ticks / XAI_TICKS_PER_USD);
        }
        None => {
            context.record_usage("xai", model, response.parse_usage(), response.count_searches() * XAI_USD_PER_SEARCH);
        }
    }
    response.parse_results()
}

/// `stream` must be true for a subscription's OAuth token, which gets only streamed responses.
fn build_openai_body(model: &str, query: &str, stream: bool) -> Value {
    json!({
        "model": model,
        "instructions": SEARCH_INSTRUCTION,
        "input": [{ "role": "user", "content": [{ "type": "input_text", "text": query }] }],
        "tools": [{ "type": "web_search" }],
        "tool_choice": "required",
        "include": ["web_search_call.action.sources"],
        "store": false,
        "stream": stream,
    })
}

struct ModelResponse {
    body: Value,
    output: Vec<Value>,
}

impl ModelResponse {
    /// Parses a JSON or streamed `response`. A stream can fail after HTTP 200, and its final event may omit the items
    /// that were streamed earlier.
    fn from_http_response(response: Response) -> Result<Self> {
        let (mut final_body, mut streamed_items) = (None, Vec::new());
        for mut message in response.into_json_messages()? {
            match get_string(&message["type"]) {
                "error" => bail!(extract_error_message(&message).unwrap_or("the stream reported an error".into())),
                "response.output_item.done" => streamed_items.push(message["item"].take()),
                "response.completed" | "response.done" | "response.incomplete" | "response.failed" => {
                    final_body = Some(message["response"].take());
                }
                "" => final_body = Some(message),
                _ => {}
            }
        }
        let Some(body) = final_body else { bail!("the response ended early, or has an unknown format") };
        let output = if streamed_items.is_empty() { get_items(&body["output"]).to_vec() } else { streamed_items };
        Ok(Self { body, output })
    }

    fn filter_output(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.output.iter().filter(move |item| item["type"] == kind)
    }

    fn list_search_calls(&self) -> impl Iterator<Item = &Value> {
        self.filter_output("web_search_call").filter(|call| call["status"] != "failed")
    }

    /// Counts billable searches. `open_page` and `find_in_page` actions are free.
    fn count_searches(&self) -> f64 {
        self.list_search_calls()
            .filter(|call| !matches!(get_string(&call["action"]["type"]), "open_page" | "find_in_page"))
            .count() as f64
    }

    fn parse_usage(&self) -> Usage {
        let usage = &self.body["usage"];
        let cache_read = parse_count(&usage["input_tokens_details"]["cached_tokens"]);
        let cache_write = parse_count(&usage["input_tokens_details"]["cache_write_tokens"]);
        let input = parse_count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
        Usage { input, output: parse_count(&usage["output_tokens"]), cache_read, cache_write, ..Usage::default() }
    }

    fn parse_results(&self) -> Result<SearchResults> {
        let status = get_string(&self.body["status"]);
        if status == "failed" || self.body["error"].is_object() {
            bail!(extract_error_message(&self.body).unwrap_or("the response failed without a reason".into()));
        }
        let parts = || self.filter_output("message").flat_map(|message| get_items(&message["content"]));
        let mut results = SearchResults::default();
        // Drops a title that is only a footnote number.
        for citation in parts().flat_map(|part| get_items(&part["annotations"])) {
            let title = Some(get_string(&citation["title"])).filter(|title| title.parse::<u32>().is_err());
            results.add_hit(title.unwrap_or_default(), get_string(&citation["url"]), "");
        }
        let sources = self
            .list_search_calls()
            .flat_map(|call| get_items(&call["results"]).iter().chain(get_items(&call["action"]["sources"])));
        for source in sources.chain(get_items(&self.body["citations"])) {
            results.add_hit(
                get_string(&source["title"]),
                source.as_str().unwrap_or(get_string(&source["url"])),
                get_string(&source["snippet"]),
            );
        }
        let answer: Vec<&str> = parts().map(|part| get_string(&part["text"])).collect();
        results.answer = answer.join("\n").replace("?utm_source=openai)", ")");
        if status == "incomplete" {
            let reason = truncate_to_line(get_string(&self.body["incomplete_details"]["reason"]), 60);
            ensure!(results.has_hits(), "the response is incomplete ({reason})");
            results.answer += &format!("\n(The answer is incomplete: {reason})");
        }
        if !results.has_hits() && self.list_search_calls().next().is_none() {
            ensure!(self.filter_output("web_search_call").next().is_none(), "the search call failed");
            bail!(if self.output.is_empty() { UNKNOWN_FORMAT } else { NO_SEARCH_ERROR });
        }
        Ok(results)
    }
}
