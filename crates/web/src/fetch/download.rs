//! Downloads a URL and follows its redirects.

use anyhow::{Context, Result, bail, ensure};
use thresh_http::{Client, Request, Response, Url};

const MAX_REDIRECTS: usize = 10;
/// A larger page has its own content, so its meta refresh is ignored.
const MAX_REFRESH_PAGE_BYTES: usize = 4 << 10;
const MAX_URL_BYTES: usize = 16 << 10;
const MAX_SHEET_COUNT: usize = 8;
const ACCEPT: &str = "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, */*;q=0.8";

/// Parses `input` as an http or https URL. A missing scheme defaults to https.
pub(super) fn parse_url(input: &str) -> Result<Url> {
    let input = input.trim();
    ensure!(input.len() <= MAX_URL_BYTES, "the URL is longer than the limit of {MAX_URL_BYTES} bytes");
    let has_scheme = input.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    let is_bare_host = !has_scheme && !input.starts_with(['/', '.', '~']) && !input.starts_with("file:");
    let https_url = is_bare_host.then(|| Url::parse(&format!("https://{input}")).ok()).flatten();
    // A username means that `input` had a scheme, as in `mailto:me@host`.
    let url = https_url.filter(|url| url.username().is_empty()).map_or_else(|| Url::parse(input), Ok);
    require_http_scheme(url.context("that is not a valid URL")?)
}

fn require_http_scheme(url: Url) -> Result<Url> {
    // The error omits the scheme, which in `name:password@host` is part of a credential.
    ensure!(matches!(url.scheme(), "http" | "https"), "only http and https URLs can be fetched");
    Ok(url)
}

pub(super) fn strip_credentials(mut url: Url) -> Url {
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// Returns the final URL, without credentials, and its response. `client` filters the address of each redirect.
pub(super) fn download_url(client: &Client, mut url: Url) -> Result<(Url, Response)> {
    for hop in 0..=MAX_REDIRECTS {
        let result = client.send(&Request::get(url.clone()).header("accept", ACCEPT));
        let current_url = strip_credentials(url);
        let response = if hop == 0 {
            result?
        } else {
            result.with_context(|| format!("redirected to {}", current_url.origin().ascii_serialization()))?
        };
        let next_url = match response.header("location").filter(|_| response.is_redirect()) {
            Some(location) => {
                require_http_scheme(current_url.join(location).context("the redirect has no valid URL")?)?
            }
            None if let Some(next_url) = parse_refresh_target(&current_url, &response) => next_url,
            None => return Ok((current_url, response)),
        };
        url = strip_credentials(next_url);
    }
    bail!("more than the limit of {MAX_REDIRECTS} redirects")
}

/// Downloads the same-origin style sheets of the page `html` at `url`, in parallel. Skips a sheet that fails or redirects.
pub(super) fn download_linked_sheets(client: &Client, url: &Url, html: &[u8]) -> Vec<String> {
    let download_sheet = |sheet_url| {
        let response = client.send(&Request::get(strip_credentials(sheet_url)).header("accept", "text/css")).ok()?;
        let is_css = response.is_success() && response.header("content-type")?.to_lowercase().starts_with("text/css");
        is_css.then(|| thresh_page::decode_text(&response.body, None).into_owned())
    };
    std::thread::scope(|scope| {
        let urls = thresh_page::find_linked_sheets(html, url);
        // A sheet can override an earlier one, so a subset could hide visible text.
        let urls = if urls.len() > MAX_SHEET_COUNT { Vec::new() } else { urls };
        let threads: Vec<_> = urls.into_iter().map(|url| scope.spawn(move || download_sheet(url))).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()?).collect()
    })
}

/// Returns the target of a meta refresh of at most one second, which static hosts use instead of an HTTP redirect.
fn parse_refresh_target(current_url: &Url, response: &Response) -> Option<Url> {
    let is_html = response.header("content-type")?.to_lowercase().starts_with("text/html");
    if !response.is_success() || !is_html || response.body.len() > MAX_REFRESH_PAGE_BYTES {
        return None;
    }
    let page = thresh_page::parse(&thresh_page::decode_text(&response.body, None)).ok()?;
    let content = page.select("meta[http-equiv=refresh i]").attr("content")?;
    let (delay, target) = content.split_once([';', ','])?;
    let url_parameter = target.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("url"));
    let next_url =
        current_url.join(url_parameter.map_or(target, |(_, url)| url).trim().trim_matches(['\'', '"'])).ok()?;
    // A refresh to the same page or to a non-HTTP scheme is not followed.
    let is_other_page = next_url.as_str().split('#').next() != current_url.as_str().split('#').next();
    require_http_scheme(next_url)
        .ok()
        .filter(|_| is_other_page && delay.trim().parse::<f32>().is_ok_and(|seconds| seconds <= 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scheme_defaults_to_https_and_non_http_is_rejected() {
        let parse = |input| parse_url(input).ok().map(String::from);
        assert_eq!(parse(" a.test:8443/x y ").as_deref(), Some("https://a.test:8443/x%20y"));
        assert_eq!(parse("a.test/2020/http://b.test").as_deref(), Some("https://a.test/2020/http://b.test"));
        assert_eq!(parse("HTTP://A.test").as_deref(), Some("http://a.test/"));
        for input in
            ["", "file:///notes", "file:/notes", "/tmp/notes", "./notes", "mailto:me@a.test", "data:,x", "ftp://a.test"]
        {
            assert_eq!(parse(input), None, "{input}");
        }
    }
}
