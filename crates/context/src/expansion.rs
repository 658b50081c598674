//! Renders a folded call for the `expand` tool.

use anyhow::Result;
use serde_json::Value;
use thresh_host::Call;
use thresh_host::context::{ReadToolCall, ToolCallRecord};
use thresh_host::expand::{FOLDED_ID_PREFIX, FoldedCall, FoldedHistory, TOOL};
use thresh_session::BranchCache;
use thresh_session::branch::{Exchange, get_string_argument};
use thresh_session::folded_block::INDEX_ID;
use thresh_session::visibility::compute_exchange_states;

use crate::folded_line::{format_line, parse_line_count};

/// A heading is repeated above every expansion.
const MAX_HEADING_BYTES: usize = 1000;
const MAX_SEARCHED_CALL_COUNT: usize = 2000;

/// Returns the arguments and result of the folded call `id`, or `None` if it is not on the branch.
pub(crate) fn read_folded_call(call: &Call, cache: &BranchCache, id: &str) -> Result<Option<FoldedCall>> {
    if id == INDEX_ID {
        let branch = thresh_session::cache::fetch_full_branch(call)?;
        let text = branch.iter_exchanges(0).map(|exchange| format_line(exchange, &branch.cwd)).collect();
        return Ok(Some(FoldedCall { text, ..FoldedCall::default() }));
    }
    let branch = cache.sync(call, None)?;
    let Some(result_index) = id.strip_prefix(FOLDED_ID_PREFIX).and_then(|short_id| branch.find_result_index(short_id))
    else {
        return Ok(None);
    };
    Ok(Some(render_call(call.host.read_tool_call(call, &ReadToolCall { result_index })?)))
}

/// Reads the newest calls whose results are not in the request.
pub fn read_folded_history(call: &Call) -> Result<FoldedHistory> {
    let branch = thresh_session::cache::fetch_full_branch(call)?;
    let states = compute_exchange_states(&branch);
    let is_searched = |exchange: &Exchange| {
        let is_copy = exchange.call.tool == TOOL
            && get_string_argument(exchange.call, "id").is_some_and(|id| id.starts_with(FOLDED_ID_PREFIX));
        !is_copy && states.get(&branch.get_entry_id(exchange.index)).is_none_or(|state| !state.is_result_visible)
    };
    let read_call = |exchange: Exchange| {
        let record = call.host.read_tool_call(call, &ReadToolCall { result_index: exchange.index })?;
        let FoldedCall { heading, text, .. } = render_call(record);
        Ok((format_line(exchange, &branch.cwd), format!("{}\n{text}", heading.unwrap_or_default())))
    };
    let mut exchanges = branch.iter_exchanges(0).rev().filter(is_searched);
    let calls = exchanges.by_ref().take(MAX_SEARCHED_CALL_COUNT).map(read_call).collect::<Result<_>>()?;
    Ok(FoldedHistory { calls, omitted_count: exchanges.count() })
}

fn render_call(
    ToolCallRecord { tool, args, prose, is_error, result, is_partial, timestamp_ms }: ToolCallRecord,
) -> FoldedCall {
    let command = args["command"].as_str().filter(|_| tool == "bash").map(String::from);
    let is_file_tool = ["read", "write", "edit"].contains(&&*tool);
    let is_directory_read =
        tool == "read" && is_partial && !thresh_text::file_blocks::parse_file_blocks(&result).is_empty();
    let path = args["path"].as_str().filter(|_| is_file_tool && !is_error && !is_directory_read).map(String::from);
    let first_line = match &command {
        _ if is_error || is_partial => None,
        Some(command) => thresh_shell::analyze(command).first_line,
        None => (tool == "read").then(|| parse_line_count(args.get("offset")).unwrap_or(1)),
    };
    let mut heading = if prose.is_empty() { String::new() } else { format!("your text before the call:\n{prose}\n") };
    heading += &format!("call: {tool}\n");
    write_argument(&mut heading, "", &args);
    heading += if is_error { "error:" } else { "result:" };
    let folded_call = FoldedCall { path, command, timestamp_ms, ..FoldedCall::default() };
    match (tool == "read" || first_line.is_some())
        && heading.len() <= MAX_HEADING_BYTES + prose.len()
        && !result.is_empty()
    {
        true => FoldedCall { heading: Some(heading), text: result, first_line, ..folded_call },
        false => FoldedCall { text: format!("{heading}\n{result}"), ..folded_call },
    }
}

/// Writes strings verbatim instead of as JSON, so that they keep their line breaks and can be copied.
fn write_argument(text: &mut String, name: &str, value: &Value) {
    match value {
        Value::Object(fields) if !fields.is_empty() || name.is_empty() => {
            for (key, value) in fields {
                write_argument(text, format!("{name}.{key}").trim_start_matches('.'), value);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, value) in items.iter().enumerate() {
                write_argument(text, &format!("{name}[{index}]"), value);
            }
        }
        Value::String(lines) if lines.contains('\n') => *text += &format!("{name}:\n{lines}\n"),
        Value::String(line) => *text += &format!("{name}: {line}\n"),
        other => *text += &format!("{name}: {other}\n"),
    }
}
