//! The slash commands that run agents.

use anyhow::{Result, bail, ensure};
use thresh_host::Session;
use thresh_host::agent_runtime::SUBAGENT_TOOL;

/// Starts the last paragraph of a shortcut's message, of which the terminal shows only the command at its end.
pub const SHORTCUT_SEPARATOR: &str = "For this, call subagent now with ";

/// Returns the user message for the command `name`. The session's model makes the tool call, because only it can
/// resolve references to the conversation in `request`.
pub fn expand_shortcut(session: &Session, name: &str, request: &str) -> Result<String> {
    const SCOUT_STEP: &str = "\"scout\" finds the code that this concerns";
    const PLAN_STEP: &str = "\"planner\" plans it from the findings in {previous}";
    let delegation = match name {
        "scout" => "the agent \"scout\"".to_owned(),
        "review-code" => "the agent \"reviewer\"".to_owned(),
        "scout-and-plan" => format!("a chain: {SCOUT_STEP}, then {PLAN_STEP}. Change nothing"),
        "implement" => {
            format!("a chain: {SCOUT_STEP}, {PLAN_STEP}, then \"worker\" carries out the plan in {{previous}}")
        }
        _ => bail!("there is no such command"),
    };
    let request = if request.is_empty() && name == "review-code" { "Review the current change." } else { request };
    ensure!(!request.is_empty(), "the request is missing; expected /{name} <request>");
    ensure!(session.is_tool_active(SUBAGENT_TOOL), "the {SUBAGENT_TOOL} tool is not active in this session");
    Ok(format!(
        "{request}\n\n{SHORTCUT_SEPARATOR}{delegation}. Put my words in each task, with what the agent needs \
         from our conversation, and then give me the result. (/{name})"
    ))
}
