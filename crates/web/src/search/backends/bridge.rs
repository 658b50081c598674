//! Search through the user's `claude` executable.

use std::time::Duration;

use anyhow::Result;
use thresh_http::json::get_items;

use super::{SEARCH_INSTRUCTION, SearchContext};
use crate::claude::{ClaudeCli, quote_for_prompt};
use crate::search::results::SearchResults;

pub(super) fn search_web(context: &mut SearchContext) -> Result<SearchResults> {
    let claude = ClaudeCli { settings: &context.settings.claude_bridge, cancellation: &context.call.cancellation };
    let prompt =
        format!("{SEARCH_INSTRUCTION} Search once.\n\nQuery, as a JSON string: {}", quote_for_prompt(context.query));
    let response =
        claude.run_prompt("WebSearch", &prompt, Duration::from_secs(context.settings.search_seconds), context.usage)?;
    let mut results = SearchResults::default();
    let groups = response.tool_results.iter().flat_map(|result| get_items(&result["results"]));
    groups.flat_map(|group| get_items(&group["content"])).for_each(|hit| results.add_json_hit(hit, ""));
    results.answer = response.answer;
    Ok(results)
}
