//! Parses the lines of Pi's RPC output.

use std::sync::LazyLock;
use std::time::Duration;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;
use thresh_host::Usage;
use thresh_host::agent_runtime::{AssistantMessage, ChildEvent, Dialog, DialogKind, StopReason, ToolCall, ToolResult};

use super::commands::{CONFIGURE_REQUEST_ID, MESSAGE_REQUEST_ID, TASK_REQUEST_ID};
use super::messages::{CONFIGURE_COMMAND, ENTRIES_KEY, RESULTS_KEY, TOOLS_KEY};

/// These events repeat whole messages and outputs, so they are skipped before JSON parsing.
const SKIPPED_TYPE_PREFIXES: [&str; 5] =
    ["agent_end", "turn_end", "tool_execution_start", "tool_execution_end", "message_start"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PiMessage {
    role: String,
    content: Value,
    usage: Option<Usage>,
    stop_reason: String,
    error_message: Option<String>,
    tool_call_id: String,
    tool_name: String,
    is_error: bool,
    details: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PiDialog {
    method: String,
    title: String,
    message: String,
    options: Vec<String>,
    #[serde(alias = "prefill")]
    placeholder: String,
    #[serde(rename = "timeout")]
    timeout_ms: Option<f64>,
}

/// Returns `None` if `line` is not an event, or is one without a [`ChildEvent`].
pub fn parse_child_event(line: &[u8]) -> Option<ChildEvent> {
    let event_type = line.strip_prefix(br#"{"type":""#).unwrap_or_default();
    if SKIPPED_TYPE_PREFIXES.iter().any(|prefix| event_type.starts_with(prefix.as_bytes())) {
        return None;
    }
    let mut record: Value =
        serde_json::from_slice(line).or_else(|_| serde_json::from_slice(&replace_lone_surrogates(line))).ok()?;
    let parse_usage = |value: &Value| Usage::deserialize(value).ok();
    Some(match record.get("type")?.as_str()? {
        "response" if record["success"] == false && record["id"] == MESSAGE_REQUEST_ID => {
            ChildEvent::Notice(format!("a message was rejected: {}", get_string(&record["error"])))
        }
        "response" if record["success"] == false => ChildEvent::CommandFailed(get_string(&record["error"])),
        "response" if record["id"] == CONFIGURE_REQUEST_ID => ChildEvent::Configured,
        "response" if record["id"] == TASK_REQUEST_ID && record["data"]["disposition"] == "handled" => {
            ChildEvent::PromptIntercepted
        }
        "extension_error" => match (get_string(&record["extensionPath"]), get_string(&record["error"])) {
            (path, error) if path.ends_with(CONFIGURE_COMMAND) => ChildEvent::CommandFailed(error),
            (path, error) => ChildEvent::Notice(format!("{path} failed: {error}")),
        },
        "extension_ui_request" => match record["method"].as_str()? {
            "select" | "confirm" | "input" | "editor" => ChildEvent::Dialog(parse_dialog(&record)),
            "setStatus" if record["statusKey"] == TOOLS_KEY => {
                ChildEvent::Ready(serde_json::from_str(record["statusText"].as_str()?).ok()?)
            }
            "setStatus" if record["statusKey"] == RESULTS_KEY => {
                ChildEvent::ResultEntries(serde_json::from_str(record["statusText"].as_str()?).ok()?)
            }
            "setStatus" if record["statusKey"] == ENTRIES_KEY => {
                let entries = replace_lone_surrogates(record["statusText"].as_str()?.as_bytes());
                ChildEvent::Entries(serde_json::from_slice(&entries).ok()?)
            }
            "notify" => ChildEvent::Notice(get_string(&record["message"])),
            _ => return None,
        },
        "tool_execution_update" => ChildEvent::ToolOutput {
            call_id: get_string(&record["toolCallId"]),
            text: get_string(&record["partialResult"]["content"][0]["text"]),
        },
        "auto_retry_start" => ChildEvent::Retrying(get_string(&record["errorMessage"])),
        "agent_start" => ChildEvent::RunStarted,
        "turn_start" => ChildEvent::TurnStarted,
        "message_update" => {
            let update = &record["assistantMessageEvent"];
            let text = if update["type"] == "text_delta" { get_string(&update["delta"]) } else { String::new() };
            ChildEvent::MessageDelta { text, usage: parse_usage(&record["usage"]).unwrap_or_default() }
        }
        "message_end" => convert_message(serde_json::from_value(record["message"].take()).ok()?)?,
        "entry_appended" if record["entry"]["type"] == "usage" => {
            ChildEvent::Usage(parse_usage(&record["entry"]["usage"])?)
        }
        "compaction_end" => ChildEvent::Usage(parse_usage(&record["result"]["usage"])?),
        "agent_settled" => ChildEvent::Settled,
        _ => return None,
    })
}

fn convert_message(message: PiMessage) -> Option<ChildEvent> {
    let PiMessage { role, content, usage, stop_reason, error_message, tool_call_id, tool_name, is_error, details } =
        message;
    let filter_blocks =
        |kind: &'static str| content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind);
    let text_blocks = filter_blocks("text").filter_map(|block| block["text"].as_str());
    let text = content.as_str().into_iter().chain(text_blocks).collect::<Vec<_>>().join("\n");
    let usage = usage.unwrap_or_default();
    Some(match role.as_str() {
        "system" => return None,
        "toolResult" => {
            ChildEvent::ToolResult(ToolResult { call_id: tool_call_id, tool_name, text, is_error, details, usage })
        }
        "assistant" => {
            let tool_calls = filter_blocks("toolCall")
                .map(|block| ToolCall {
                    id: get_string(&block["id"]),
                    name: get_string(&block["name"]),
                    arguments: block["arguments"].clone(),
                })
                .collect();
            let stop_reason = match stop_reason.as_str() {
                "error" | "aborted" => StopReason::Error,
                "length" => StopReason::OutputLimit,
                _ => StopReason::Complete,
            };
            ChildEvent::AssistantMessage(AssistantMessage { text, tool_calls, stop_reason, error_message, usage })
        }
        _ => ChildEvent::InputMessage { role, text },
    })
}

fn parse_dialog(record: &Value) -> Dialog {
    let PiDialog { method, title, message, options, placeholder, timeout_ms } =
        PiDialog::deserialize(record).unwrap_or_default();
    let kind = match method.as_str() {
        "confirm" => DialogKind::Confirm { message },
        "select" => DialogKind::Select { options },
        "input" => DialogKind::Input { placeholder },
        "editor" => DialogKind::Editor { initial_text: placeholder },
        _ => DialogKind::Unsupported,
    };
    let timeout = timeout_ms.filter(|&ms| ms > 0.0).map(|ms| Duration::from_millis(ms as u64));
    Dialog { id: get_string(&record["id"]), title, kind, timeout }
}

fn get_string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// `JSON.stringify` escapes only unpaired surrogates, as in a sliced string, and `serde_json` rejects them.
fn replace_lone_surrogates(line: &[u8]) -> Vec<u8> {
    static ESCAPE_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|(\\ud[89a-f][0-9a-f]{2})").expect("the pattern is valid"));
    let replace = |captures: &Captures| if captures.get(1).is_some() { r"\ufffd" } else { r"\\" };
    ESCAPE_PATTERN.replace_all(line, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_record(record: &Value) -> ChildEvent {
        parse_child_event(record.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn a_lone_surrogate_is_replaced() {
        let line = br#"{"type":"message_end","message":{"role":"assistant","content":"a\ud83d \\ud83d"}}"#;
        let expected = AssistantMessage { text: "a\u{fffd} \\ud83d".into(), ..AssistantMessage::default() };
        assert_eq!(parse_child_event(line), Some(ChildEvent::AssistantMessage(expected)));
    }

    #[test]
    fn lines_that_are_not_events_are_ignored() {
        for line in ["", "Loaded!", "7", "[]", r#"{"type":3}"#, r#"{"type":"message_end"}"#] {
            assert_eq!(parse_child_event(line.as_bytes()), None);
        }
    }

    #[test]
    fn usage_is_parsed_from_every_event_that_has_it() {
        let usage = Usage { input: 1, ..Usage::default() };
        let records = [
            json!({ "type": "entry_appended", "entry": { "type": "usage", "usage": usage } }),
            json!({ "type": "compaction_end", "result": { "usage": usage } }),
            json!({ "type": "message_update", "usage": usage }),
            json!({ "type": "message_end", "message": { "role": "toolResult", "usage": usage } }),
        ];
        let expected = [
            ChildEvent::Usage(usage),
            ChildEvent::Usage(usage),
            ChildEvent::MessageDelta { text: String::new(), usage },
            ChildEvent::ToolResult(ToolResult { usage, ..ToolResult::default() }),
        ];
        assert_eq!(records.each_ref().map(parse_record), expected);
    }

    #[test]
    fn an_invalid_dialog_keeps_its_id_for_the_response() {
        let record = json!({ "type": "extension_ui_request", "method": "select", "id": "7", "options": 3 });
        let expected = Dialog { id: "7".into(), title: String::new(), kind: DialogKind::Unsupported, timeout: None };
        assert_eq!(parse_record(&record), ChildEvent::Dialog(expected));
    }
}
