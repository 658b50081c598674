//! Search APIs that return a result list: Brave, Tavily, Exa and SearXNG.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use thresh_host::credentials::{CredentialSource, MissingCredential};
use thresh_http::json::{UNKNOWN_FORMAT, get_items, get_string, parse_number};
use thresh_http::{Request, Response, build_endpoint_url};
use thresh_os::environment::read_variable;
use thresh_text::truncate_to_line;

use super::SearchContext;
use crate::search::results::{MAX_HITS, SearchResults};
use crate::settings::WebSettings;

pub(super) const BRAVE_SOURCE: CredentialSource =
    CredentialSource::from_variables(&["BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"]);
pub(super) const TAVILY_SOURCE: CredentialSource = CredentialSource::from_variables(&["TAVILY_API_KEY"]);
pub(super) const EXA_SOURCE: CredentialSource = CredentialSource::from_variables(&["EXA_API_KEY"]);

const BRAVE_MAX_QUERY_CHARS: usize = 400;
const BRAVE_MAX_QUERY_WORDS: usize = 50;

pub(super) fn search_brave(context: &SearchContext) -> Result<SearchResults> {
    ensure!(
        context.query.chars().count() <= BRAVE_MAX_QUERY_CHARS
            && context.query.split_whitespace().count() <= BRAVE_MAX_QUERY_WORDS,
        "it takes queries of at most {BRAVE_MAX_QUERY_CHARS} characters and {BRAVE_MAX_QUERY_WORDS} words"
    );
    let credential = BRAVE_SOURCE.find_credential(context.call)?;
    let base = context.settings.brave.base_url.as_deref().unwrap_or("https://api.search.brave.com");
    let request = Request::get(build_endpoint_url(base, "/res/v1/web/search")?)
        .query(&[("q", context.query), ("count", &MAX_HITS.to_string()), ("text_decorations", "false")])
        .header("accept", "application/json")
        .secret_header("x-subscription-token", &credential.token)
        .with_retry_delay_parser(parse_brave_retry_delay);
    let response = context.client.send(&request)?.into_json()?;
    if response["type"] == "search" && response["web"].is_null() {
        return Ok(SearchResults::default());
    }
    let strip_html = |html| thresh_page::parse(html).map(|page| page.root().text().to_string()).unwrap_or_default();
    parse_hits(&response["web"]["results"], |hit| strip_html(get_string(&hit["description"])))
}

/// Brave's rate limit headers have one comma-separated entry per window. A window whose limit is 0 is unlimited.
fn parse_brave_retry_delay(response: &Response) -> Option<Duration> {
    let parse_header =
        |name| response.header(name).unwrap_or_default().split(',').map(|entry| entry.trim().parse::<u64>().ok());
    let windows = parse_header("x-ratelimit-limit")
        .zip(parse_header("x-ratelimit-remaining"))
        .zip(parse_header("x-ratelimit-reset"));
    let exhausted = windows.filter(|((limit, remaining), _)| *limit > Some(0) && *remaining == Some(0));
    response.parse_retry_after().or(exhausted.filter_map(|(_, reset)| reset).max().map(Duration::from_secs))
}

pub(super) fn search_tavily(context: &SearchContext) -> Result<SearchResults> {
    let credential = TAVILY_SOURCE.find_credential(context.call)?;
    let url =
        build_endpoint_url(context.settings.tavily.base_url.as_deref().unwrap_or("https://api.tavily.com"), "/search")?;
    let body =
        json!({ "query": context.query, "max_results": MAX_HITS, "search_depth": "basic", "include_answer": true });
    let response = context.client.send(&Request::post(url, &body).bearer_auth(&credential.token))?.into_json()?;
    let mut results = parse_hits(&response["results"], |hit| get_string(&hit["content"]).into())?;
    results.answer = get_string(&response["answer"]).into();
    Ok(results)
}

pub(super) fn search_exa(context: &mut SearchContext) -> Result<SearchResults> {
    let credential = EXA_SOURCE.find_credential(context.call)?;
    let url = build_endpoint_url(context.settings.exa.base_url.as_deref().unwrap_or("https://api.exa.ai"), "/search")?;
    let body = json!({ "query": context.query, "numResults": MAX_HITS, "contents": { "highlights": true } });
    let response =
        context.client.send(&Request::post(url, &body).secret_header("x-api-key", &credential.token))?.into_json()?;
    context.usage.cost.total += parse_number(&response["costDollars"]["total"]).unwrap_or_default();
    parse_hits(&response["results"], |hit| {
        get_items(&hit["highlights"]).iter().map(get_string).collect::<Vec<_>>().join(" ")
    })
}

pub(super) fn find_searxng_base_url(settings: &WebSettings) -> Result<String, MissingCredential> {
    (settings
        .searxng
        .base_url
        .clone()
        .or_else(|| read_variable("SEARXNG_BASE_URL"))
        .or_else(|| read_variable("SEARXNG_URL")))
    .ok_or(MissingCredential("set SEARXNG_BASE_URL or thresh.web.searxng.baseUrl".into()))
}

pub(super) fn search_searxng(context: &SearchContext) -> Result<SearchResults> {
    let url = build_endpoint_url(&find_searxng_base_url(context.settings)?, "/search")?;
    // The limiter rejects a request without `Accept-Language`. `*` leaves the language to the instance.
    let request = Request::get(url).query(&[("q", context.query), ("format", "json")]).header("accept-language", "*");
    let response = context.client.send(&request)?;
    ensure!(response.status != 429, "HTTP 429: add this machine's address to pass_ip in the instance's limiter.toml");
    ensure!(response.status != 403, "HTTP 403: add json to search.formats in the instance's settings.yml");
    let response = response.into_json()?;
    let mut results = parse_hits(&response["results"], |hit| get_string(&hit["content"]).into())?;
    let answers =
        get_items(&response["answers"]).iter().filter_map(|answer| answer.as_str().or(answer["answer"].as_str()));
    results.answer = answers.collect::<Vec<_>>().join("\n");
    let unresponsive_engines = &response["unresponsive_engines"];
    if !results.has_hits() && results.answer.is_empty() && !get_items(unresponsive_engines).is_empty() {
        bail!("its engines did not answer: {}", truncate_to_line(&unresponsive_engines.to_string(), 200));
    }
    Ok(results)
}

/// Parses the array `hits`. Only an empty array means no results; an array without a valid hit is an error.
fn parse_hits<'a>(hits: &'a Value, get_snippet: impl Fn(&'a Value) -> String) -> Result<SearchResults> {
    let hits = hits.as_array().context(UNKNOWN_FORMAT)?;
    let mut results = SearchResults::default();
    hits.iter().for_each(|hit| results.add_json_hit(hit, &get_snippet(hit)));
    ensure!(hits.is_empty() || results.has_hits(), UNKNOWN_FORMAT);
    Ok(results)
}
