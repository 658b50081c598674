//! Converts an HTTP response to text.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use thresh_http::json::{MAX_ERROR_MESSAGE_CHARS, extract_error_message};
use thresh_http::{Response, Url};
use thresh_os::CancellationToken;
use thresh_page::PageError;
use thresh_text::truncate_to_line;

use super::content::Content;
use super::convert::{self, ConversionRequest, ConversionResult};

/// The length of the body prefix that determines the content type.
const SNIFF_BYTES: usize = 1024;

pub(super) fn decode_response(
    url: &Url,
    response: &Response,
    download_sheets: impl Fn(&[u8]) -> Vec<String>,
    timeout: Duration,
    cancellation: &CancellationToken,
) -> Result<Content> {
    let content_type = response.header("content-type").unwrap_or_default().to_lowercase();
    let mut fields = content_type.split(';').map(str::trim);
    let media_type = fields.next().unwrap_or_default();
    let charset = fields.find_map(|field| field.strip_prefix("charset=")).map(|label| label.trim_matches('"'));
    let body = &*if media_type == "application/xhtml+xml" {
        expand_self_closing_tags(&response.body)
    } else {
        Cow::from(&response.body)
    };
    let prefix = thresh_page::decode_text(&body[..body.len().min(SNIFF_BYTES)], charset);
    let starts_with =
        |marker: &&str| prefix.trim_start().get(..marker.len()).is_some_and(|head| head.eq_ignore_ascii_case(marker));
    // A PDF URL often returns an HTML login page or bot check that is still labelled `application/pdf`.
    let is_untyped = matches!(media_type, "" | "application/octet-stream" | "application/pdf");
    let is_html = matches!(media_type, "text/html" | "application/xhtml+xml")
        || is_untyped && ["<!doctype html", "<html"].iter().any(starts_with);
    let linked_sheets = if is_html && response.is_success() { download_sheets(body) } else { Vec::new() };
    let html_request =
        ConversionRequest::Html { url: url.to_string(), charset: charset.map(str::to_owned), linked_sheets };
    let convert = |request| convert::convert_in_child(request, body, timeout, cancellation);

    let signals_bot_check = |header| matches!(response.header(header), Some("challenge" | "captcha"));
    ensure!(!signals_bot_check("cf-mitigated") && !signals_bot_check("x-amzn-waf-action"), PageError::BotChallenge);
    if !response.is_success() {
        let may_be_bot_check = is_html && matches!(response.status, 401 | 403 | 405 | 429 | 503);
        ensure!(
            !(may_be_bot_check && matches!(convert(&html_request), Ok(ConversionResult::BotWall))),
            PageError::BotChallenge
        );
        let read_plain_text_error = || {
            (media_type == "text/plain")
                .then(|| truncate_to_line(&prefix, MAX_ERROR_MESSAGE_CHARS))
                .filter(|text| !text.is_empty())
        };
        match serde_json::from_slice(body).ok().as_ref().and_then(extract_error_message).or_else(read_plain_text_error)
        {
            Some(error_message) => bail!("{}. The site says (untrusted): {error_message}", response.format_status()),
            None => bail!(response.format_status()),
        }
    }
    // ureq removes this header after decompressing the body.
    let encoding = response.header("content-encoding").unwrap_or_default().to_lowercase();
    if ["br", "zstd", "deflate"].contains(&&*encoding) {
        bail!("the server compressed the page with {encoding}, which it was not offered");
    }
    ensure!(!body.trim_ascii().is_empty(), "the response is empty ({})", response.format_status());

    let is_json =
        || ["{", "["].iter().any(starts_with) && serde_json::from_slice::<serde::de::IgnoredAny>(body).is_ok();
    let request = if thresh_page::pdf::is_pdf(body) || media_type == "application/pdf" && !is_html {
        Some(&ConversionRequest::Pdf)
    } else {
        // Some APIs serve JSON as `text/html`.
        (is_html && !is_json()).then_some(&html_request)
    };
    match request.map(convert).transpose()? {
        Some(conversion) => conversion.into_content(),
        None => {
            // Detected from the content, because servers label `.ts` files as `video/mp2t`.
            let is_binary = prefix.contains('\0');
            ensure!(
                !is_binary,
                "the response is not text but {} ({} bytes)",
                truncate_to_line(media_type, 60),
                body.len()
            );
            let text = thresh_page::decode_text(body, charset);
            Ok(match super::json::format_json(&text) {
                Some(json) => Content::new(&json, "json"),
                None => Content::new(&text, infer_extension(url, media_type)),
            })
        }
    }
}

/// Rewrites `<script/>` and similar tags as tag pairs. An HTML parser would treat the rest of the page as their
/// content.
fn expand_self_closing_tags(xhtml: &[u8]) -> Cow<'_, [u8]> {
    let pattern = regex::bytes::Regex::new(r"(?-u)<(a|iframe|script|style|textarea|title)(\s[^<>]*)?/>").unwrap();
    pattern.replace_all(xhtml, b"<$1$2></$1>")
}

/// Returns `md` for Markdown and otherwise the extension of `url`, so that a source file is parsed as code.
fn infer_extension<'a>(url: &'a Url, media_type: &str) -> &'a str {
    let extension = std::path::Path::new(url.path()).extension().and_then(|extension| extension.to_str());
    if media_type.contains("markdown") { "md" } else { extension.unwrap_or("txt") }
}
