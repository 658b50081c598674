//! Lists the calls of a branch for the `/expand` browser.

use anyhow::Result;
use serde::Serialize;
use thresh_host::Call;
use thresh_host::expand::FOLDED_ID_PREFIX;
use thresh_session::branch::Exchange;
use thresh_session::cache::fetch_full_branch;
use ts_rs::TS;

use crate::folded_line::format_title;

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BrowserItem {
    /// The id of the result entry.
    pub entry_id: String,
    /// The id that expands to the call and its result.
    pub call_id: String,
    pub title: String,
    pub is_folded: bool,
    /// True if a compaction summary replaced the call.
    pub is_compacted: bool,
}

/// Returns every call, newest first, because any call can be pinned.
pub fn list_browser_items(call: &Call) -> Result<Vec<BrowserItem>> {
    let branch = fetch_full_branch(call)?;
    let create_item = |exchange: Exchange| BrowserItem {
        entry_id: branch.get_entry_id(exchange.index),
        call_id: format!("{FOLDED_ID_PREFIX}{}", exchange.short_id),
        title: format_title(exchange.call, &branch.cwd),
        is_folded: branch.is_folded(exchange.index),
        is_compacted: exchange.index < branch.summary.first_kept_index,
    };
    Ok(branch.iter_exchanges(0).rev().map(create_item).collect())
}
