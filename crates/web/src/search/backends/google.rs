//! Gemini with Google Search grounding. Google's terms forbid caching the answer or following its links automatically.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use thresh_host::Usage;
use thresh_host::credentials::CredentialSource;
use thresh_http::json::{UNKNOWN_FORMAT, get_items, get_string};
use thresh_http::{Request, build_endpoint_url};
use thresh_text::truncate_to_line;

use super::{NO_SEARCH_ERROR, SearchContext, select_base_url};
use crate::search::results::SearchResults;
use crate::usage::parse_count;

pub(super) const CREDENTIAL_SOURCE: CredentialSource =
    CredentialSource::from_provider("google", &["GEMINI_API_KEY"]).without_oauth();
const DEFAULT_MODEL: &str = "gemini-3.5-flash-lite";

pub(super) fn search_web(context: &mut SearchContext) -> Result<SearchResults> {
    let (credential, settings) = (CREDENTIAL_SOURCE.find_credential(context.call)?, &context.settings.google);
    let model = settings.model.as_deref().unwrap_or(DEFAULT_MODEL);
    let base = select_base_url(&settings.base_url, &credential, "https://generativelanguage.googleapis.com/v1beta");
    let body =
        json!({ "contents": [{ "parts": [{ "text": context.build_prompt() }] }], "tools": [{ "google_search": {} }] });
    let request = Request::post(build_endpoint_url(base, &format!("/models/{model}:generateContent"))?, &body);
    let response = context.client.send(&request.secret_header("x-goog-api-key", &credential.token))?.into_json()?;
    context.record_usage("google", model, parse_usage(&response["usageMetadata"]), 0.0);
    parse_results(&response)
}

fn parse_usage(usage: &Value) -> Usage {
    let cache_read = parse_count(&usage["cachedContentTokenCount"]);
    Usage {
        input: parse_count(&usage["promptTokenCount"]).saturating_sub(cache_read),
        output: parse_count(&usage["candidatesTokenCount"]).saturating_add(parse_count(&usage["thoughtsTokenCount"])),
        cache_read,
        ..Usage::default()
    }
}

fn parse_results(response: &Value) -> Result<SearchResults> {
    if let Some(reason) = response["promptFeedback"]["blockReason"].as_str() {
        bail!("the query was blocked ({})", truncate_to_line(reason, 60));
    }
    let candidate = &response["candidates"][0];
    ensure!(candidate.is_object(), UNKNOWN_FORMAT);
    let grounding = &candidate["groundingMetadata"];
    let mut results = SearchResults::default();
    for chunk in get_items(&grounding["groundingChunks"]) {
        results.add_hit(get_string(&chunk["web"]["title"]), get_string(&chunk["web"]["uri"]), "");
    }
    let parts = get_items(&candidate["content"]["parts"]).iter().filter(|part| part["thought"] != true);
    let answer: String = parts.map(|part| get_string(&part["text"])).collect();
    let finish_reason = candidate["finishReason"].as_str().unwrap_or("STOP");
    ensure!(
        results.has_hits() || finish_reason == "STOP",
        "the answer was stopped ({})",
        truncate_to_line(finish_reason, 60)
    );
    let queries: Vec<&str> = get_items(&grounding["webSearchQueries"]).iter().map(get_string).collect();
    ensure!(results.has_hits() || !queries.is_empty(), NO_SEARCH_ERROR);
    results.answer = match answer.trim() {
        // Google's terms require showing the search suggestions with the answer.
        answer if !answer.is_empty() && !queries.is_empty() => {
            format!("{answer}\nGoogle searches: {}", queries.join("; "))
        }
        answer => answer.into(),
    };
    Ok(results)
}
