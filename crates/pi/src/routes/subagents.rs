//! The methods of the `subagents` feature.

use std::sync::Arc;

use serde::Deserialize;
use thresh_host::agent_runtime::{DraftCalls, RunsEntry, SUBAGENT_TOOL, SessionRuns, ToolSet};
use thresh_subagents::{BackgroundStatus, COMMAND_ACTIONS, RunsView, SubagentDetails, Subagents};
use ts_rs::TS;

use crate::Router;
use crate::child::messages::{
    ConfigureChild, ConfiguredExtension, ListExtensions, ParentPi, ReadConversation, ReadDraft, ReadParent,
    ReadSessionRuns,
};
use crate::protocol::methods;

/// The `customType` of a [`RunsEntry`].
#[cfg(test)]
pub(crate) const RUNS_ENTRY: &str = "thresh-runs";
/// The `customType` of a message with background results.
#[cfg(test)]
pub(crate) const RESULT_MESSAGE: &str = "thresh-subagent";

methods! {
    engine {
        "subagents/describe": DescribeAgents => String,
        "subagents/prepare": PrepareChildren => (),
        "subagents/shortcut": ExpandShortcut => String,
        "subagents/poll": PollBackground => BackgroundStatus,
        "subagents/view": ReadRunsView => RunsView,
    }
    host {
        "subagents/parent": ReadParent => ParentPi,
        "subagents/extensions": ListExtensions => Vec<ConfiguredExtension>,
        "subagents/draft": ReadDraft => DraftCalls,
        "subagents/record": RunsEntry => (),
        "subagents/runs": ReadSessionRuns => SessionRuns,
        "subagents/conversation": ReadConversation => Vec<serde_json::Value>,
        // Declared only to generate their types: the input of a child, and the `details` of a tool result.
        "subagents/configure": ConfigureChild => ToolSet,
        "subagents/details": SubagentDetails => (),
    }
}

/// Returns the tool's description, including the user's agents.
#[derive(Deserialize, TS)]
struct DescribeAgents {}

/// Sent when the model starts a `subagent` call. Returns once the children started for it are acquired or terminated.
#[derive(Deserialize, TS)]
struct PrepareChildren {}

/// Returns the user message for a slash command that runs agents.
#[derive(Deserialize, TS)]
struct ExpandShortcut {
    name: String,
    args: String,
}

/// Returns the status of the background runs, after a short wait if it is still at `revision`.
#[derive(Deserialize, TS)]
struct PollBackground {
    revision: Option<u32>,
}

/// Returns the content of the `/subagents` view, with the transcript of the run `id`.
#[derive(Deserialize, TS)]
struct ReadRunsView {
    id: Option<String>,
}

pub(super) fn register_routes(router: &mut Router, subagents: Arc<Subagents>) {
    router.add_stateful_method(&subagents, |subagents, call, PrepareChildren {}| {
        subagents.prepare_children(call);
        Ok(())
    });
    router.add_stateful_method(&subagents, |subagents, call, PollBackground { revision }| {
        subagents.poll_background(call, revision)
    });
    router.add_stateful_method(&subagents, |subagents, call, ReadRunsView { id }| {
        subagents.build_runs_view(call, id.as_deref())
    });
    let command_state = Arc::clone(&subagents);
    router.add_command("subagents", move |call, arguments| command_state.run_command(call, arguments).map(Some));
    router.add_completions("subagents", |_| COMMAND_ACTIONS.map(String::from).into());
    router.add_tool(SUBAGENT_TOOL, move |call, arguments| subagents.run_tool(call, arguments));
    router.add_method(|call, DescribeAgents {}| Ok(thresh_subagents::describe_tool(call)));
    router.add_method(|call, ExpandShortcut { name, args }| {
        thresh_subagents::expand_shortcut(&call.session, &name, args.trim())
    });
    router.add_report_command("subagent-config", thresh_subagents::format_configuration);
}
