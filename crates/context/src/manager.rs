//! The feature's request handlers.

use anyhow::Result;
use thresh_host::expand::{self, FoldedCall};
use thresh_host::{Call, ToolReply};
use thresh_session::BranchCache;
use thresh_session::branch::Branch;
use thresh_session::fold_record::{FoldFailureAction, RequestFailure};
use thresh_session::outline::EntryOutline;

use crate::cache_policy::{CachePolicy, ModelTraits};
use crate::compaction::{self, CompactionAdvice};
use crate::docs::{self, DocsRequest, RestoredDocs};
use crate::environment::{CacheLifetime, Variables};
use crate::markers::{self, MarkerSlot};
use crate::pivot::{self, PivotRequest, PivotTarget};
use crate::plan::RequestPlan;
use crate::planner::Planner;
use crate::report::{self, ContextInventory};
use crate::{anchors, expansion};
use thresh_session::cache::fetch_full_branch;

/// The feature's state for one session.
#[derive(Default)]
pub struct ContextManager {
    cache: BranchCache,
}

impl ContextManager {
    /// Plans the next provider request. `offered` is an entry id and the entries after it, which can save a fetch.
    pub fn plan_request(
        &self,
        call: &Call,
        traits: &ModelTraits,
        offered: Option<(String, Vec<EntryOutline>)>,
    ) -> Result<RequestPlan> {
        let branch = self.cache.sync(call, offered)?;
        let (plan, log_message) = create_planner(call, &branch, traits)?.plan_request();
        if let Some(message) = log_message {
            tracing::info!(target: "context", "{message}");
        }
        Ok(plan)
    }

    /// Decides what happens to the pending fold batch after its request failed.
    pub fn handle_failure(&self, call: &Call, failure: RequestFailure) -> Result<FoldFailureAction> {
        let model = call.session.model.as_ref().map(|model| model.format_full_name()).unwrap_or_default();
        let action = self.cache.sync(call, None)?.history.decide_failure_action(model, &failure);
        if matches!(action, FoldFailureAction::Rollback { .. }) {
            tracing::info!(target: "context", "the provider rejected a fold batch, which was rolled back");
        }
        Ok(action)
    }

    /// Returns the arguments and result of the folded call `id`, or `None` if it is not on the branch.
    pub fn read_folded_call(&self, call: &Call, id: &str) -> Result<Option<FoldedCall>> {
        expansion::read_folded_call(call, &self.cache, id)
    }

    /// The cached branch, which the write guard also reads.
    pub fn branch_cache(&self) -> &BranchCache {
        &self.cache
    }

    pub fn run_tool(&self, call: &Call, args: anchors::Arguments) -> Result<ToolReply> {
        anchors::run_tool(call, &self.cache, args)
    }
}

pub fn advise_compaction(call: &Call, traits: &ModelTraits, can_defer: bool) -> Result<CompactionAdvice> {
    let branch = fetch_full_branch(call)?;
    let should_defer =
        can_defer && create_planner(call, &branch, traits).is_ok_and(|planner| planner.frees_enough_tokens());
    Ok(compaction::build_advice(&branch, should_defer))
}

pub fn resolve_pivot(call: &Call, request: PivotRequest) -> Result<PivotTarget> {
    pivot::resolve_pivot(&fetch_full_branch(call)?, &call.session, &request)
}

pub fn render_report(call: &Call, inventory: ContextInventory) -> Result<String> {
    Ok(report::render_report(&fetch_full_branch(call)?, &call.session, &inventory))
}

/// Returns the marker lifetime, or `None` for no marker, for each of `slots`.
pub fn assign_markers(slots: &[MarkerSlot]) -> Vec<Option<CacheLifetime>> {
    let variables = Variables::read();
    let lifetimes = markers::assign_markers(slots, &variables);
    if variables.debug_markers {
        tracing::info!(target: "anchor-cache", "{}", markers::format_markers(slots, &lifetimes));
    }
    lifetimes
}

pub fn restore_docs(request: &DocsRequest) -> Result<Option<RestoredDocs>> {
    let docs = docs::restore_docs(request, &Variables::read())?;
    Ok(docs
        .inspect(|_| tracing::info!(target: "claude-oauth", "Pi's full docs section is sent with this conversation")))
}

pub fn record_sign_in() {
    tracing::info!(target: "claude-oauth", "Anthropic accepted a request with the OAuth login");
}

fn create_planner<'a>(call: &Call, branch: &'a Branch, traits: &ModelTraits) -> Result<Planner<'a>> {
    let policy = CachePolicy::new(&call.session.model.clone().unwrap_or_default(), traits, &Variables::read());
    let now_ms = jiff::Timestamp::now().as_millisecond();
    Ok(Planner::new(branch, policy, call.read_settings()?, call.session.is_tool_active(expand::TOOL), now_ms))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;
    use thresh_host::testing::TestHost;

    use super::*;

    #[test]
    fn an_anchor_is_validated_before_the_branch_is_read() {
        let call = Arc::new(TestHost::default()).create_call();
        let format_error = |args| {
            ContextManager::default().run_tool(&call, serde_json::from_value(args).unwrap()).unwrap_err().to_string()
        };
        assert_eq!(format_error(json!({ "action": "anchor", "name": " " })), "anchor needs a name");
        assert_eq!(
            format_error(json!({ "action": "anchor", "name": "x".repeat(101) })),
            "the name is longer than 100 characters"
        );
    }

    #[test]
    fn recall_finds_an_anchor_in_the_agent_directory() {
        let directory = tempfile::tempdir().unwrap();
        let header = json!({ "type": "session", "id": "s1", "cwd": directory.path() });
        let entry =
            json!({ "customType": "thresh-anchor", "data": { "anchor": { "name": "parser", "summary": "done" } } });
        std::fs::create_dir(directory.path().join("sessions")).unwrap();
        std::fs::write(directory.path().join("sessions/old.jsonl"), format!("{header}\n{entry}")).unwrap();
        let call = Arc::new(TestHost::new(directory.path())).create_call();
        let args = serde_json::from_value(json!({ "action": "recall", "keyword": "parser" })).unwrap();
        let text = ContextManager::default().run_tool(&call, args).unwrap().text;
        assert!(text.starts_with("1 of 1 ") && text.ends_with("session s1): done"), "{text}");
    }
}
