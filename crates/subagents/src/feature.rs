//! The tool and the commands that the host registers.

use thresh_host::agent_runtime::SUBAGENT_TOOL;
use thresh_host::{CommandSpec, Feature, Settings, ToolSpec};

use crate::request::Arguments;
use crate::settings::SubagentsSettings;

macro_rules! introduction {
    () => {
        "Delegate to agents with their own context. They see only the task, so make it complete. \
         Give agent+task, tasks (parallel) or chain (in order; {previous} is the last answer). \
         background: the answer comes later as a message. worktree: isolate changes until apply. \
         fork: the agent sees this conversation. action+id manages a run; message sends task, even once finished. \
         Agents:"
    };
}

/// The tool's description, up to the list of agents.
pub(crate) const INTRODUCTION: &str = introduction!();

pub fn describe_feature() -> Feature {
    let description = concat!(
        introduction!(),
        "\nscout: Finds and explains code; fast, read-only\
         \nplanner: Plans a change; read-only\
         \nworker: Makes and tests a change\
         \nreviewer: Finds faults in a change"
    );
    let tool = ToolSpec::new::<Arguments>(SUBAGENT_TOOL, description);
    let commands = [
        ("scout", "Have the scout find something in the code"),
        ("scout-and-plan", "Have the scout look, then the planner write a plan"),
        ("implement", "Have the scout, the planner and the worker make a change"),
        ("review-code", "Have the reviewer check the current change, or what you name"),
        ("subagents", "List, watch, steer and stop subagent runs, and apply their changes"),
        ("subagent-config", "Show the provider preference and each agent's model"),
    ];
    let commands = commands.map(|(name, description)| CommandSpec { name, description }).into();
    Feature { name: SubagentsSettings::KEY, tools: vec![tool], commands }
}
