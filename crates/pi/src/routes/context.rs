//! The methods of the `context` feature.

use std::sync::Arc;

use serde::Deserialize;
use thresh_context::{
    CacheLifetime, CompactionAdvice, ContextInventory, ContextManager, DocsRequest, MarkerSlot, ModelTraits,
    PivotRequest, PivotTarget, RequestPlan, RestoredDocs,
};
use thresh_host::context::{ReadBranch, ReadToolCall, TOOL, ToolCallRecord};
use thresh_session::fold_record::{FoldFailureAction, RequestFailure};
use thresh_session::outline::{BranchUpdate, EntryOutline};
use ts_rs::TS;

use crate::Router;
use crate::protocol::methods;

methods! {
    engine {
        "context/plan": PlanRequest => RequestPlan,
        "context/failed": RequestFailure => FoldFailureAction,
        "context/markers": AssignMarkers => Vec<Option<CacheLifetime>>,
        "context/compacting": CompactionRequest => CompactionAdvice,
        "context/pivot": PivotRequest => PivotTarget,
        "context/docs": DocsRequest => Option<RestoredDocs>,
        "context/question-tool": ClassifyTool => bool,
        "context/signed-in": SignedIn => (),
        "context/report": ContextInventory => String,
    }
    host {
        "context/branch": ReadBranch => BranchUpdate,
        "context/call": ReadToolCall => ToolCallRecord,
    }
}

/// Sent before a provider request.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlanRequest {
    traits: ModelTraits,
    /// The id that `new_entries` follow. If it is the engine's newest entry, no fetch is needed.
    last_known_id: Option<String>,
    new_entries: Vec<EntryOutline>,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CompactionRequest {
    traits: ModelTraits,
    /// False if the user requested the compaction or the provider rejected the request size.
    can_defer: bool,
}

/// The blocks of an Anthropic request that have or can have a cache marker, in request order.
#[derive(Debug, Deserialize, TS)]
pub(crate) struct AssignMarkers(Vec<MarkerSlot>);

/// Requests whether the tool with this `description` asks the user for input.
#[derive(Debug, Deserialize, TS)]
pub(crate) struct ClassifyTool {
    description: String,
}

/// Sent after the first successful request with an Anthropic OAuth login.
#[derive(Debug, Deserialize, TS)]
pub(crate) struct SignedIn {}

pub(super) fn register_routes(router: &mut Router, manager: &Arc<ContextManager>) {
    router.add_stateful_method(manager, |manager, call, PlanRequest { traits, last_known_id, new_entries }| {
        manager.plan_request(call, &traits, last_known_id.map(|id| (id, new_entries)))
    });
    router.add_stateful_method(manager, ContextManager::handle_failure);
    let manager = Arc::clone(manager);
    router.add_tool(TOOL, move |call, args| manager.run_tool(call, args));
    router.add_method(|call, CompactionRequest { traits, can_defer }| {
        thresh_context::advise_compaction(call, &traits, can_defer)
    });
    router.add_method(thresh_context::resolve_pivot);
    router.add_method(thresh_context::render_report);
    router.add_method(|_, AssignMarkers(slots)| Ok(thresh_context::assign_markers(&slots)));
    router.add_method(|_, request: DocsRequest| thresh_context::restore_docs(&request));
    router.add_method(|_, ClassifyTool { description }| Ok(thresh_context::is_question_description(&description)));
    router.add_method(|_, SignedIn {}| {
        thresh_context::record_sign_in();
        Ok(())
    });
}
