//! The methods of the `curation` feature.

use std::sync::Arc;

use serde::Deserialize;
use thresh_context::ContextManager;
use thresh_curation::{
    BaselineResult, CURATOR_MODEL_COMMAND, CURATOR_MODES, CuratedResult, CurationManager, FailedEdit, PendingToolCall,
    STATS_COMMAND, Stats, select_curator_model,
};
use thresh_host::ToolReply;
use thresh_host::tool_results::LogPage;
use ts_rs::TS;

use crate::Router;
use crate::host::session_requests::{ApplyResultHooks, ReadLog};
use crate::protocol::methods;

methods! {
    engine {
        "curation/curate": BaselineResult => CuratedResult,
        "curation/directory": ReadDirectory => Option<ToolReply>,
        "curation/failed-edit": FailedEdit => Option<String>,
        "curation/guard": PendingToolCall => Option<String>,
    }
    host {
        "curation/apply-hooks": ApplyResultHooks => String,
        "curation/log": ReadLog => LogPage,
    }
}

/// Pi's `read` failed on `path`, which may be a directory or a glob.
#[derive(Deserialize, TS)]
struct ReadDirectory {
    path: String,
    intent: String,
}

pub(super) fn register_routes(router: &mut Router, context_manager: &Arc<ContextManager>) {
    let (manager, context_manager) = (Arc::new(CurationManager::default()), Arc::clone(context_manager));
    super::expand::register_routes(router, Arc::clone(&manager), Arc::clone(&context_manager));
    router.add_stateful_method(&manager, |manager, call, baseline: BaselineResult| {
        Ok(manager.curate_result(call, &baseline))
    });
    router.add_stateful_method(&manager, |manager, call, ReadDirectory { path, intent }| {
        // Pi's tools accept the `@` with which a user mentions a path.
        manager.read_directory(call, path.strip_prefix('@').unwrap_or(&path), &intent)
    });
    let edit_context_manager = Arc::clone(&context_manager);
    router.add_stateful_method(&manager, move |manager, call, edit: FailedEdit| {
        manager.explain_failed_edit(call, &edit, edit_context_manager.branch_cache())
    });
    router.add_method(move |call, pending: PendingToolCall| {
        manager.check_write(call, &pending, context_manager.branch_cache())
    });
    router.add_command(CURATOR_MODEL_COMMAND, select_curator_model);
    router.add_completions(CURATOR_MODEL_COMMAND, |_| CURATOR_MODES.map(String::from).into());
    router.add_report_command(STATS_COMMAND, |call| {
        Ok(Stats::read(&call.session.agent_dir, Some(&call.session.id))?.to_string())
    });
}
