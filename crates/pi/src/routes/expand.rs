//! The methods of the `expand` feature.

use std::sync::Arc;

use serde::Deserialize;
use thresh_context::ContextManager;
use thresh_curation::{CurationManager, release_temporary_outputs, search_folded_calls};
use thresh_host::expand::{PageCursor, TOOL};
use ts_rs::TS;

use crate::Router;
use crate::host::session_requests::FindPageCursor;
use crate::protocol::methods;

methods! {
    engine {
        "expand/release": ReleaseOutputs => (),
    }
    host {
        "expand/cursor": FindPageCursor => Option<PageCursor>,
    }
}

/// A session without a session file is shutting down.
#[derive(Deserialize, TS)]
struct ReleaseOutputs {
    /// Pi's shutdown reason. Only `quit` deletes the saved outputs.
    reason: String,
}

pub(super) fn register_routes(
    router: &mut Router,
    manager: Arc<CurationManager>,
    context_manager: Arc<ContextManager>,
) {
    router.add_tool(TOOL, move |call, arguments| {
        if let Some(reply) =
            search_folded_calls(&call.session, &arguments, || thresh_context::read_folded_history(call))?
        {
            return Ok(reply);
        }
        manager.expand_output(call, &arguments, |id| context_manager.read_folded_call(call, id))
    });
    router.add_method(|call, ReleaseOutputs { reason }| release_temporary_outputs(call, reason == "quit"));
}
