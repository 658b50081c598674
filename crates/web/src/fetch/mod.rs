//! Fetches a URL and selects the lines that match an intent.

mod content;
pub mod convert;
mod decode;
mod details;
mod download;
mod json;
mod render;
mod supplement;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use details::{FetchDetails, FetchedPage};
use download::{download_linked_sheets, download_url, parse_url, strip_credentials};
use thresh_host::Call;
use thresh_host::Usage;
use thresh_http::json::{get_string, parse_number};
use thresh_http::{AddressFilter, Url};

use crate::claude::{ClaudeCli, quote_for_prompt};
use crate::notice::format_untrusted_notice;
use crate::search::{Backend, find_pinned_backend};
use crate::settings::WebSettings;

/// The page is read without a style sheet that takes longer than this to download.
const SHEET_TIMEOUT: Duration = Duration::from_secs(2);

/// Fetches `url` and returns the lines that match `intent`, or the start of the text if `intent` is empty.
pub fn fetch_url(call: &Call, url: &str, intent: &str, usage: &mut Usage) -> Result<FetchedPage> {
    let settings: WebSettings = call.read_settings()?;
    let url = parse_url(url)?;
    let address_filter =
        AddressFilter::new(&settings.allowed_ranges).context("thresh.web.allowedRanges in Pi's settings")?;
    let timeout = Duration::from_secs(settings.fetch_seconds);
    let create_client = |timeout| call.create_http_client(timeout).with_address_filter(address_filter.clone());
    // Without `intent`, the URL fragment is the intent, unless it is a client-side route (`#/`, `#!`).
    let section = url.fragment().filter(|name| intent.trim().is_empty() && !name.starts_with(['/', '!']));
    let intent = section.unwrap_or(intent);
    let fetch_over_http = || {
        let (url, response) = download_url(&create_client(timeout), url.clone())?;
        let download_sheets =
            |html: &[u8]| download_linked_sheets(&create_client(timeout.min(SHEET_TIMEOUT)), &url, html);
        let content = decode::decode_response(&url, &response, download_sheets, timeout, &call.cancellation)?;
        render::render_content(call, &content, intent, format_untrusted_notice(url.as_str()))
    };

    // A URL with credentials is never passed to another program.
    let is_bridged = matches!(find_pinned_backend(call, &settings), Ok(Some(Backend::ClaudeBridge)));
    if !is_bridged || url != strip_credentials(url.clone()) {
        return fetch_over_http();
    }
    create_client(timeout).check_url(&url)?;
    fetch_over_bridge(call, &settings, &url, intent, usage).map(FetchedPage::from_text).or_else(|error| {
        let failure = format!("claude-bridge failed: {error:#}. Fell back to HTTP");
        Ok(fetch_over_http().context(failure.clone())?.prepend_notice(&format!("{failure}."), true))
    })
}

/// Fetches `url` with claude's WebFetch tool. It returns an answer about the page instead of the page, so no excerpt is
/// made.
fn fetch_over_bridge(
    call: &Call,
    settings: &WebSettings,
    url: &Url,
    intent: &str,
    usage: &mut Usage,
) -> Result<String> {
    let request = if intent.trim().is_empty() { "the main content, as Markdown" } else { intent };
    let prompt = format!(
        "Fetch this URL once, with a prompt that asks for the requested text, quoted exactly. Then reply \"done\". \
         Both are JSON strings.\n\nURL: {}\nRequested: {}",
        quote_for_prompt(url.as_str()),
        quote_for_prompt(request),
    );
    let claude = ClaudeCli { settings: &settings.claude_bridge, cancellation: &call.cancellation };
    let response = claude.run_prompt("WebFetch", &prompt, Duration::from_secs(settings.search_seconds), usage)?;
    let tool_result = response.tool_results.last().context("nothing was fetched")?;
    let status = parse_number(&tool_result["code"]).unwrap_or(200.0);
    ensure!(status < 300.0, "HTTP {status}");
    ensure!(!get_string(&tool_result["result"]).trim().is_empty(), "nothing was fetched");
    Ok(format!(
        "{}\n{}",
        format_untrusted_notice(&format!("{url}, as retold by claude-bridge")),
        get_string(&tool_result["result"])
    ))
}
