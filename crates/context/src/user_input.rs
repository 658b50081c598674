//! Detects tool results that contain user input.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::bytes::{Regex, RegexBuilder};
use thresh_session::branch::Exchange;
use thresh_session::outline::ResultOutline;

use crate::folded_line::parse_exit_code;

/// A tool whose name has one of these words asks the user.
const QUESTION_WORDS: &[&str] = &[
    "ask",
    "askuser",
    "question",
    "questions",
    "questionnaire",
    "interview",
    "clarify",
    "clarification",
    "elicit",
    "elicitation",
    "human",
    "hitl",
    "confirm",
    "confirmation",
    "approval",
    "feedback",
];
/// These words have that meaning only together with `user`.
const INPUT_WORDS: &[&str] = &["input", "prompt", "answer", "reply", "response", "choice", "select", "consult"];
/// A name with one of these words belongs to a data query, such as `search_questions`.
const QUERY_WORDS: &[&str] = &["search", "list"];

/// Prefixes of the errors with which Pi itself rejects a tool call.
const PI_ERROR_PATTERN: &str = r"^(Validation failed for tool|Tool \S+ not found|Operation aborted)";
const ANSWER_KEY_PATTERN: &str = r"(?i)^(answers?|user_?(answers?|input|response|reply|feedback))$";
/// Matches only the first sentence, because later sentences often say "ask the user first".
const QUESTION_DESCRIPTION_PATTERN: &str = concat!(
    r"(?i)^[^.\n]*\b((ask|prompt|interview|consult)s? (the |a |your )?(user|human|operator)\b",
    r"|(questions?|form) to the user\b|(input|answers?|feedback|response|reply) from (the |a )?(user|human)\b",
    r"|user's (answer|reply|response))",
);

static PI_ERROR: LazyLock<Regex> = LazyLock::new(|| compile_pattern(PI_ERROR_PATTERN));
static ANSWER_KEY: LazyLock<Regex> = LazyLock::new(|| compile_pattern(ANSWER_KEY_PATTERN));
static QUESTION_DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| compile_pattern(QUESTION_DESCRIPTION_PATTERN));

fn compile_pattern(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is a valid constant")
}

pub(crate) fn has_user_input(exchange: Exchange) -> bool {
    let result = exchange.result;
    result.has_user_input_mark
        || result.detail_keys.iter().any(|key| ANSWER_KEY.is_match(key.as_bytes()))
        || is_blocked(result)
        || result.tool_descriptions.iter().any(|description| is_question_description(description))
        || exchange.iter_calls().any(|call| is_question_tool(&call.tool))
}

/// Returns true if `description` states that its tool asks the user for input.
pub fn is_question_description(description: &str) -> bool {
    QUESTION_DESCRIPTION.is_match(description.as_bytes())
}

/// Returns true if a `tool_call` handler blocked the call, in which case the user may have entered the reason.
fn is_blocked(result: &ResultOutline) -> bool {
    let is_extension_error = |prefix: &String| !PI_ERROR.is_match(prefix.as_bytes());
    result.rejection_prefix.as_ref().is_some_and(is_extension_error) && parse_exit_code(result).is_none()
}

fn is_question_tool(tool_name: &str) -> bool {
    // An MCP tool is named `mcp__<server>__<tool>`.
    let name = tool_name.rsplit("__").next().unwrap_or(tool_name).to_snake_case();
    let has_any = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    has_any(QUESTION_WORDS) && !has_any(QUERY_WORDS) || has_any(&["user"]) && has_any(INPUT_WORDS)
}

#[test]
fn question_tools_are_detected_in_any_naming_style() {
    for name in ["ask_user", "AskUserQuestion", "question", "mcp__ui__request-user-input", "interview", "promptUser"] {
        assert!(is_question_tool(name), "{name}");
    }
    for name in ["bash", "task", "get_user", "search_questions", "mcp__human__fetch_page", "send_input"] {
        assert!(!is_question_tool(name), "{name}");
    }
}

#[test]
fn only_the_first_sentence_of_a_description_is_matched() {
    for description in ["Ask the user by chat message.", "Présente a form to the user", "Waits for input from a human"]
    {
        assert!(is_question_description(description), "{description}");
    }
    for description in ["Lists rows. Ask the user before you call it.", "Lists rows\nAsk the user", "Tasks the user"] {
        assert!(!is_question_description(description), "{description}");
    }
}

#[test]
fn errors_of_pi_and_of_commands_are_not_blocked_calls() {
    let texts = ["use the staging database", "Tool x not found", "Operation aborted", "Command exited with code 2"];
    let create_result = |text: &str| ResultOutline {
        rejection_prefix: Some(text.into()),
        error_suffix: text.into(),
        ..ResultOutline::default()
    };
    assert_eq!(texts.map(|text| is_blocked(&create_result(text))), [true, false, false, false]);
}
