//! Formats the line that replaces a folded call.

use std::path::Path;

use serde_json::Value;
use thresh_host::agent_runtime::SUBAGENT_TOOL;
use thresh_session::branch::{Branch, Exchange, get_string_argument};
use thresh_session::folded_block::{CLOSE_TAG, FoldedBlock, ID_PREFIX};
use thresh_session::outline::{CallOutline, ResultOutline};
use thresh_text::truncate_to_line;

use crate::command_summary::summarize_command;

const MAX_SUBJECT_CHARS: usize = 36;
/// The adapter truncates the string arguments of an outline to this many UTF-16 code units.
const MAX_ARGUMENT_LENGTH: usize = 500;

/// Adds the line for the result at `result_index` to `block`.
pub(crate) fn add_line(block: &mut FoldedBlock, branch: &Branch, result_index: usize) {
    block.lines.extend(
        branch.get_exchange(result_index).map(|exchange| (result_index, format_line(exchange, &branch.cwd).into())),
    );
}

/// The line contains none of the result's text, because a block may be sent in the user role.
pub(crate) fn format_line(exchange: Exchange, cwd: &Path) -> String {
    let Exchange { short_id, call, result, .. } = exchange;
    let outcome = match (result.is_error, parse_exit_code(result)) {
        (false, _) if is_status_unknown(exchange) => "unknown".to_owned(),
        (false, _) => "ok".to_owned(),
        (true, Some(code)) => format!("exit {code}"),
        (true, None) => "failed".to_owned(),
    };
    format!("{}: {outcome}{ID_PREFIX}{short_id}\n", format_title(call, cwd))
}

/// Parses the exit code from the text of a failed command, because Pi stores it nowhere else.
pub(crate) fn parse_exit_code(result: &ResultOutline) -> Option<i32> {
    result.error_suffix.rsplit_once("exited with code ")?.1.lines().next()?.parse().ok()
}

/// Returns true if a result without an error does not show that all of the call succeeded.
fn is_status_unknown(exchange: Exchange) -> bool {
    let may_mask_status = |command| is_truncated(command) || summarize_command(command).masks_exit_status;
    // Pi does not record the runs of a subagent call that is nested in a script.
    exchange.result.has_failed_subcall
        || exchange.result.nested.iter().any(|call| call.tool == SUBAGENT_TOOL)
        || exchange.iter_calls().filter_map(|call| get_string_argument(call, "command")).any(may_mask_status)
}

pub(crate) fn is_truncated(argument: &str) -> bool {
    argument.encode_utf16().count() >= MAX_ARGUMENT_LENGTH
}

/// Reads a positive integer argument. Pi also accepts one that is written as a string.
pub(crate) fn parse_line_count(argument: Option<&Value>) -> Option<u64> {
    let number = argument?.as_f64().or_else(|| argument?.as_str()?.trim().parse().ok())?;
    Some(number as u64).filter(|count| *count > 0)
}

/// Formats the requested lines of a `read` as `:301-800` or `:301-`. Empty if it requested the whole file.
fn format_read_range(call: &CallOutline) -> String {
    let first_line = parse_line_count(call.args.get("offset")).unwrap_or(1);
    match parse_line_count(call.args.get("limit")) {
        _ if call.tool != "read" => String::new(),
        Some(limit) => format!(":{first_line}-{}", first_line.saturating_add(limit - 1)),
        None if first_line > 1 => format!(":{first_line}-"),
        None => String::new(),
    }
}

/// Formats the tool name and its main argument on one line.
pub(crate) fn format_title(call: &CallOutline, cwd: &Path) -> String {
    let truncate = |text: &str| truncate_to_line(text, MAX_SUBJECT_CHARS);
    let main_argument = ["pattern", "query", "url"].into_iter().find_map(|name| get_string_argument(call, name));
    let main_argument = get_string_argument(call, "command")
        .map(|command| summarize_command(command).text)
        .or(main_argument.map(str::to_owned));
    let subject = match (main_argument, get_string_argument(call, "path")) {
        (Some(text), _) => truncate(&text),
        (None, Some(path)) => {
            let relative_path = Path::new(path).strip_prefix(cwd).unwrap_or(path.as_ref());
            format!("{}{}", relative_path.display(), format_read_range(call))
        }
        (None, None) => call.args.values().find_map(Value::as_str).map(truncate).unwrap_or_default(),
    };
    format!("{} {subject}", call.tool).trim_end().replace(char::is_control, " ").replace(CLOSE_TAG, "")
}
