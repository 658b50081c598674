//! DuckDuckGo's HTML-only endpoint. It needs no API key, and blocks an IP address that sends too many requests.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use thresh_http::json::UNKNOWN_FORMAT;
use thresh_http::{Request, Url, build_endpoint_url};

use super::SearchContext;
use crate::search::rate_limiter::RateLimiter;
use crate::search::results::SearchResults;

const MAX_QUERY_CHARS: usize = 499;
const SETUP_HINT: &str = "The user can set up another backend with /search";

enum Page {
    Results(SearchResults),
    BotCheck,
    Unknown,
}

pub(super) fn search_web(context: &SearchContext) -> Result<SearchResults> {
    let (settings, agent_dir) = (&context.settings.duckduckgo, &context.call.session.agent_dir);
    let query = quote_bangs(context.query);
    ensure!(query.chars().count() <= MAX_QUERY_CHARS, "it takes queries of at most {MAX_QUERY_CHARS} characters");
    let request =
        Request::get(build_endpoint_url(&settings.base_url, "/html/")?).query(&[("q", &query), ("kl", "wt-wt")]);
    let check_pause = || match RateLimiter::update(agent_dir, |limiter, now| limiter.remaining_pause(now)) {
        Some(remaining) => {
            bail!("searches are paused for {} after a bot check. {SETUP_HINT}", format_duration(remaining))
        }
        None => Ok(()),
    };

    // A quarter of the timeout is reserved for the request itself.
    match RateLimiter::update(agent_dir, |limiter, now| {
        limiter.reserve_request(now, settings, context.client.remaining_time() * 3 / 4)
    }) {
        Ok(delay) => context.call.cancellation.sleep(delay)?,
        Err(delay) => {
            check_pause()?;
            bail!("to avoid its bot check, the next search has to wait {}. {SETUP_HINT}", format_duration(delay));
        }
    }
    check_pause()?;
    let response = context.client.send(&request)?;
    let page = match response.status {
        202 | 403 | 429 => Page::BotCheck,
        _ => parse_page(&thresh_page::decode_text(&response.body, Some("utf-8"))),
    };
    match page {
        Page::BotCheck => {
            let pause =
                RateLimiter::update(agent_dir, |limiter, now| limiter.start_pause(now, response.parse_retry_after()));
            bail!("it answered with a bot check, so searches are paused for {}. {SETUP_HINT}", format_duration(pause))
        }
        _ if !response.is_success() => bail!(response.format_status()),
        Page::Unknown => bail!(UNKNOWN_FORMAT),
        Page::Results(results) => {
            RateLimiter::update(agent_dir, |limiter, _| limiter.reset_backoff());
            Ok(results)
        }
    }
}

fn format_duration(duration: Duration) -> String {
    match duration.as_secs().max(1) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds.div_ceil(60)),
    }
}

/// Quotes each word of `query` that starts with `!` or a backslash, which would redirect to another site.
fn quote_bangs(query: &str) -> String {
    let quote = |word: &str| if word.starts_with(['!', '\\']) { format!("'{word}'") } else { word.to_owned() };
    query.split(' ').map(quote).collect::<Vec<_>>().join(" ")
}

fn parse_page(html: &str) -> Page {
    let Ok(document) = thresh_page::parse(html) else { return Page::Unknown };
    if document.select("#challenge-form, .anomaly-modal__box").exists() {
        return Page::BotCheck;
    }
    let mut results = SearchResults::default();
    for result in document.select(".result:not(.result--ad)").iter() {
        let link = result.select(".result__a").first();
        if let Some(url) = link.attr("href").and_then(|href| resolve_result_url(&href)) {
            results.add_hit(&link.text(), &url, &result.select(".result__snippet").text());
        }
    }
    let is_recognized = results.has_hits() || document.select(".no-results, .no-results__message").exists();
    if is_recognized { Page::Results(results) } else { Page::Unknown }
}

/// Resolves DuckDuckGo's `/l/` redirect in `href`. Returns `None` for an advertisement (`/y.js`).
fn resolve_result_url(href: &str) -> Option<String> {
    let origin = Url::parse("https://duckduckgo.com/").ok()?;
    let is_internal_link = |url: &Url, path: &str| url.host() == origin.host() && url.path() == path;
    let mut url = origin.join(href).ok()?;
    if is_internal_link(&url, "/l/") {
        url = Url::parse(&url.query_pairs().find(|(name, _)| name == "uddg")?.1).ok()?;
    }
    (!is_internal_link(&url, "/y.js")).then(|| url.into())
}
