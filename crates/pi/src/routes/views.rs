//! The methods behind `/expand` and the savings widget.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thresh_context::{BrowserItem, ContextManager, SavingsRequest};
use thresh_subagents::Subagents;
use ts_rs::TS;

use crate::Router;
use crate::protocol::methods;

methods! {
    engine {
        "views/items": ListItems => Vec<BrowserItem>,
        "views/read": ReadOutput => OutputPage,
        "views/savings": SavingsRequest => Option<String>,
    }
    host {}
}

#[derive(Deserialize, TS)]
struct ListItems {}

/// The user requests `lines` of the output or the run's transcript `id`, or its first page.
#[derive(Deserialize, TS)]
struct ReadOutput {
    id: String,
    lines: Option<String>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct OutputPage {
    text: String,
    token_count: usize,
}

pub(super) fn register_routes(router: &mut Router, manager: &Arc<ContextManager>, subagents: Arc<Subagents>) {
    router.add_method(|call, ListItems {}| thresh_context::list_browser_items(call));
    router.add_method(|call, request: SavingsRequest| thresh_context::describe_savings(call, &request));
    router.add_stateful_method(manager, move |manager, call, ReadOutput { id, lines }| {
        let id = subagents.save_transcript(call, &id)?.unwrap_or(id);
        let text = thresh_curation::read_output(call, &id, lines.as_deref(), |id| manager.read_folded_call(call, id))?;
        Ok(OutputPage { token_count: thresh_text::tokens::estimate_tokens(&text), text })
    });
}
