//! Backend selection and fallback.

mod backends;
mod rate_limiter;
mod results;
mod selection;

use anyhow::{Context, Result, bail, ensure};
pub(crate) use backends::Backend;
use backends::SearchContext;
pub(crate) use selection::find_pinned_backend;
pub use selection::{describe_backends, list_search_completions, run_search_command};
use thresh_host::Call;
use thresh_host::Usage;
use thresh_host::credentials::MissingCredential;

use crate::settings::WebSettings;
const MAX_QUERY_CHARS: usize = 2_000;

/// Searches for `query` and renders the results. `provider`, a backend name or `auto`, overrides the pin.
pub fn search_web(call: &Call, query: &str, provider: Option<&str>, usage: &mut Usage) -> Result<String> {
    let query = thresh_text::truncate_to_line(query, MAX_QUERY_CHARS + 1);
    ensure!(!query.is_empty(), "the query is empty");
    ensure!(
        query.chars().count() <= MAX_QUERY_CHARS,
        "the query is longer than the limit of {MAX_QUERY_CHARS} characters"
    );
    let settings: WebSettings = call.read_settings()?;
    let pinned = provider.map_or_else(|| find_pinned_backend(call, &settings), Backend::parse)?;
    let mut run_search = |backend: Backend| backend.search(&mut SearchContext::new(call, &settings, &query, usage));

    let candidates = pinned.map_or_else(|| Backend::list_auto_candidates(call), |backend| vec![backend]);
    let (backend, result) = (candidates.into_iter().map(|backend| (backend, run_search(backend))))
        .find(|(_, result)| pinned.is_some() || !result.as_ref().is_err_and(|error| error.is::<MissingCredential>()))
        .context("no backend is usable")?;
    call.cancellation.check()?;
    let failure = match result {
        Ok(results) => return Ok(results.render(backend.name())),
        Err(error) => format!("{backend} failed: {error:#}"),
    };
    let failure = failure.trim_end_matches('.');
    match backend {
        Backend::DuckDuckGo => bail!("{failure}"),
        Backend::Searxng => bail!("{failure}. No other backend was asked, to keep the query private"),
        _ => match run_search(Backend::DuckDuckGo) {
            Ok(results) => {
                Ok(format!("{failure}. Fell back to DuckDuckGo.\n{}", results.render(Backend::DuckDuckGo.name())))
            }
            Err(error) => bail!("{failure}. The fallback to DuckDuckGo failed too: {error:#}"),
        },
    }
}
