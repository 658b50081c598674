//! Serializes the conversation into one size-limited prompt for an ACP agent.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;
use thresh_os::paths::is_instruction_file;
use thresh_output::{Request, is_exempt_source};
use thresh_secrets::redact;

use crate::messages::AcpMessage;

const HISTORY_HEADER: &str = "The conversation so far follows, for reference. Your task comes after it.\n\n";
const TASK_HEADER: &str = "[Your task]\n";

/// A message as redacted text.
pub(super) struct RenderedMessage<'a> {
    role: &'a str,
    text: String,
}

/// Renders `messages` without credentials, because the ACP agent may use another provider than the session.
pub(super) fn render_messages<'a>(messages: &'a [AcpMessage], cwd: &Path) -> Vec<RenderedMessage<'a>> {
    let mut arguments_by_id = HashMap::new();
    let render_message = |message: &'a AcpMessage| {
        arguments_by_id.extend(message.tool_calls.iter().map(|call| (&call.id, &call.arguments)));
        let arguments = message.tool_call_id.as_ref().and_then(|id| arguments_by_id.get(id));
        let text = if arguments.is_some_and(|arguments| is_secret_source(arguments, cwd)) {
            "[This tool result is omitted, because it may hold secrets.]".into()
        } else {
            let mut lines = Vec::from_iter((!message.text.is_empty()).then(|| message.text.clone()));
            lines.extend(message.tool_calls.iter().map(|call| format!("{} {}", call.name, call.arguments)));
            redact(&lines.join("\n")).into_owned()
        };
        RenderedMessage { role: &message.role, text }
    };
    messages.iter().map(render_message).collect()
}

/// Whether the `path` or `command` in a tool call's `arguments` may output secrets.
fn is_secret_source(arguments: &Value, cwd: &Path) -> bool {
    let path = arguments["path"].as_str().filter(|path| !is_instruction_file(path));
    is_exempt_source(&Request { path, command: arguments["command"].as_str(), ..Request::default() }, cwd)
}

/// Drops the oldest `messages` to fit `max_prompt_chars`. The last message and `phase_prompt` are always included.
pub(super) fn build_prompt(messages: &[RenderedMessage], phase_prompt: &str, max_prompt_chars: usize) -> String {
    let (latest, earlier) = messages.split_last().map_or(("", messages), |(last, earlier)| (&last.text, earlier));
    let task = if latest.contains(phase_prompt) {
        format!("{TASK_HEADER}{latest}")
    } else {
        format!("{TASK_HEADER}{phase_prompt}\n\n{latest}")
    };
    let earlier: Vec<&RenderedMessage> =
        earlier.iter().filter(|message| !message.text.is_empty() && message.text != phase_prompt).collect();
    if earlier.is_empty() {
        return task[TASK_HEADER.len()..].to_owned();
    }
    let format_notice = |dropped_count: usize| match dropped_count {
        0 => String::new(),
        _ => format!("[Truncated {dropped_count} earlier messages]\n\n"),
    };
    let mut char_count = HISTORY_HEADER.len() + task.chars().count();
    let mut blocks = Vec::new();
    for message in earlier.iter().rev() {
        let block = format!("[{}]\n{}\n\n", message.role, message.text);
        char_count += block.chars().count();
        if char_count + format_notice(earlier.len() - blocks.len() - 1).len() > max_prompt_chars {
            break;
        }
        blocks.push(block);
    }
    blocks.reverse();
    format!("{HISTORY_HEADER}{}{}{task}", format_notice(earlier.len() - blocks.len()), blocks.concat())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn renders_tool_calls_and_omits_results_from_secret_files() {
        let messages: Vec<AcpMessage> = serde_json::from_value(serde_json::json!([
            { "role": "assistant", "text": "Reading.", "toolCalls": [
                { "id": "1", "name": "read", "arguments": { "path": ".env" } },
                { "id": "2", "name": "read", "arguments": { "path": "a.txt" } },
            ] },
            { "role": "toolResult", "text": "public", "toolCalls": [], "toolCallId": "2" },
            { "role": "toolResult", "text": "DATABASE=private", "toolCalls": [], "toolCallId": "1" },
        ]))
        .unwrap();
        let texts: Vec<_> =
            render_messages(&messages, Path::new(".")).into_iter().map(|message| message.text).collect();
        let expected = [
            "Reading.\nread {\"path\":\".env\"}\nread {\"path\":\"a.txt\"}",
            "public",
            "[This tool result is omitted, because it may hold secrets.]",
        ];
        assert_eq!(texts, expected);
    }

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config())]

        #[test]
        fn retains_the_newest_messages_that_fit(sizes in prop::collection::vec(0..300usize, 1..30), max_prompt_chars in 0..4000usize) {
            let message = |text: String| RenderedMessage { role: "user", text };
            let mut messages: Vec<_> = sizes.iter().enumerate().map(|(index, size)| message(format!("<{index}>{}", "é".repeat(*size)))).collect();
            messages.push(message("LATEST".into()));
            let sent = build_prompt(&messages, "BRIEF", max_prompt_chars);
            let dropped_count = (0..sizes.len()).take_while(|index| !sent.contains(&format!("<{index}>"))).count();
            prop_assert!(sent.ends_with("BRIEF\n\nLATEST"));
            prop_assert!(messages[dropped_count..].iter().all(|message| sent.contains(&message.text)));
            prop_assert_eq!(sent.contains(&format!("[Truncated {dropped_count} earlier messages]")), dropped_count > 0);
            prop_assert!(sent.chars().count() <= max_prompt_chars || dropped_count == sizes.len());
            prop_assert!(dropped_count == 0 || sent.chars().count() + sizes[dropped_count - 1] + 20 > max_prompt_chars);
        }
    }
}
