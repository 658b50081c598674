use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use thresh_host::Model;
use thresh_host::agent_runtime::{ToolCall, ToolResult, ToolSet};

use super::*;

fn create_job(front_matter: &str) -> Job {
    Job {
        agent: thresh_host::definitions::parse("agent", &format!("---\n{front_matter}\n---\nWork.")).unwrap(),
        cwd: "missing-directory".into(),
        original_cwd: None,
        model: Model::default(),
        thinking: None,
        denied_tools: vec!["write".into()],
        grant: None,
        is_project_agent: false,
    }
}

fn create_usage() -> Usage {
    Usage { input: 1, ..Usage::default() }
}

fn create_message(text: &str, stop_reason: StopReason) -> ChildEvent {
    let (text, usage) = (text.into(), create_usage());
    ChildEvent::AssistantMessage(AssistantMessage { text, stop_reason, usage, ..Default::default() })
}

fn create_answer(text: &str) -> ChildEvent {
    create_message(text, StopReason::Complete)
}

fn create_call(text: &str, id: &str, name: &str, arguments: Value) -> ChildEvent {
    let tool_calls = vec![ToolCall { id: id.into(), name: name.into(), arguments }];
    ChildEvent::AssistantMessage(AssistantMessage { text: text.into(), tool_calls, ..Default::default() })
}

fn create_result(id: &str, name: &str, text: &str, details: Value) -> ChildEvent {
    let (call_id, tool_name, text) = (id.into(), name.into(), text.into());
    ChildEvent::ToolResult(ToolResult { call_id, tool_name, text, details, is_error: false, usage: create_usage() })
}

fn start_run() -> Run {
    let mut run = Run::new(create_job(""), "task".into(), None);
    run.handle_event(ChildEvent::Ready(ToolSet::default()));
    run.handle_event(ChildEvent::Configured);
    run
}

fn run_until_settled(events: impl IntoIterator<Item = ChildEvent>) -> Option<Action> {
    let mut run = start_run();
    events.into_iter().chain([ChildEvent::Settled]).find_map(|event| run.handle_event(event))
}

#[test]
fn tools_are_limited_to_the_definition() {
    let split_names = |text: &str| text.split(' ').map(String::from).collect();
    let child = ToolSet {
        all: split_names("read bash grep write expand subagent"),
        active: split_names("read bash expand subagent"),
    };
    let resolve_tools = |front_matter| {
        let (config, notes) = create_job(front_matter).build_config(&child);
        let missing_tools: Vec<&str> = notes.iter().filter_map(|note| note.rsplit(": ").next()).collect();
        (config.tools.join(" "), config.is_tool_list_fixed, missing_tools.join(" "))
    };
    assert_eq!(resolve_tools(""), ("read bash expand".into(), false, "write".into()));
    assert_eq!(resolve_tools("tools: Grep, subagent"), ("grep expand".into(), true, "".into()));
    assert_eq!(resolve_tools("tools: reed"), ("reed".into(), true, "reed".into()));
    assert_eq!(resolve_tools("tools: read, Write"), ("read expand".into(), true, "write".into()));
    assert_eq!(resolve_tools("tools: []"), ("".into(), true, "".into()));
    let notes = Run::new(create_job("tool: read"), "task".into(), None).notes;
    assert_eq!(notes, ["in its definition, line 2: the key `tool` is not used; did you mean tools?"]);
}

#[test]
fn only_a_complete_last_message_is_an_answer() {
    let create_finish = |outcome| Some(Action::Finish(outcome));
    let create_failure = |cause: &str| create_finish(Outcome::Failed(cause.into()));
    assert_eq!(
        run_until_settled([create_message("", StopReason::Error), create_answer("yes")]),
        create_finish(Outcome::Answered("yes".into()))
    );
    assert_eq!(
        run_until_settled([create_message("half", StopReason::OutputLimit)]),
        create_failure("the answer was truncated at the model's output limit")
    );
    assert_eq!(
        run_until_settled([create_answer("early"), create_answer(" ")]),
        create_failure("the model ended without an answer")
    );
    assert_eq!(
        run_until_settled([ChildEvent::AssistantMessage(AssistantMessage {
            stop_reason: StopReason::Error,
            error_message: Some("429".into()),
            ..Default::default()
        })]),
        create_failure("429")
    );
}

#[test]
fn an_interruption_keeps_the_answer_unless_a_new_turn_started() {
    let mut run = start_run();
    run.handle_event(create_answer("yes"));
    assert_eq!(
        (run.idle_timeout(), run.get_interrupted_outcome("died".into())),
        (Some(SETTLE_TIMEOUT), Outcome::Answered("yes".into()))
    );
    run.handle_event(ChildEvent::TurnStarted);
    assert_eq!(
        (run.idle_timeout(), run.get_interrupted_outcome("died".into())),
        (None, Outcome::Failed("died".into()))
    );
}

#[test]
fn a_run_continues_after_a_pivot() {
    let pivot = create_result("1", "context", "", json!({ "pivot": {} }));
    let events = [pivot, ChildEvent::Settled, ChildEvent::RunStarted, create_answer("after")];
    assert_eq!(run_until_settled(events), Some(Action::Finish(Outcome::Answered("after".into()))));
}

#[test]
fn the_transcript_omits_secret_files() {
    let mut run = start_run();
    for (id, path, text) in [("1", ".env", "TOKEN=hunter2"), ("2", "a.rs", "fn main")] {
        run.handle_event(create_call("", id, "read", json!({ "path": path })));
        run.handle_event(create_result(id, "read", text, Value::Null));
    }
    let text = run.transcript.text();
    assert!(text.ends_with("## result of read\nfn main\n") && !text.contains("hunter2"), "{text}");
    assert_eq!(run.transcript.recent_activity, ["read .env", "read a.rs"]);
}

#[test]
fn the_transcript_omits_expanded_folded_results() {
    let mut run = start_run();
    run.handle_event(create_call("", "1", "expand", json!({ "id": "f-e001" })));
    run.handle_event(create_result("1", "expand", "TOKEN=hunter2", Value::Null));
    assert!(!run.transcript.text().contains("hunter2"));
}

#[test]
fn ids_from_details_are_marked_if_the_parent_cannot_expand() {
    let mut run = start_run();
    let excerpt = "<a id=o333333333333333>";
    run.handle_event(create_result("1", "read", excerpt, json!({ "thresh": { "id": "o111111111111111" } })));
    run.handle_event(create_answer("See `o111111111111111`, o333333333333333, <a id=f-x> and expand id=f-all."));
    let expected = "See `(unavailable)`, o333333333333333, <a id=f-x> and expand id=(unavailable).";
    assert_eq!(run.publish_outcome(run.get_final_outcome(), None), Outcome::Answered(expected.into()));
}

#[test]
fn an_empty_closing_message_after_a_report_is_an_answer() {
    let (mut run, report) = (start_run(), "Findings:\n1. a.rs:3\n2. b.rs:9");
    run.handle_event(create_call(report, "1", "ls", Value::Null));
    run.handle_event(create_answer(""));
    assert_eq!(run.publish_outcome(run.get_final_outcome(), None), Outcome::Answered(report.into()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn each_usage_is_counted_once(kinds in prop::collection::vec(0..4u8, 0..40)) {
        let (mut run, mut completed_tokens, mut streaming_tokens) = (start_run(), 0, 0);
        for kind in kinds {
            run.handle_event(match kind {
                0 => ChildEvent::MessageDelta { text: String::new(), usage: create_usage() },
                1 => create_answer("text"),
                2 => create_result("1", "ls", "", Value::Null),
                _ => ChildEvent::Usage(create_usage()),
            });
            completed_tokens += u64::from(kind > 0);
            streaming_tokens = if kind < 2 { u64::from(kind == 0) } else { streaming_tokens };
            prop_assert_eq!(run.total_usage().input, completed_tokens + streaming_tokens);
        }
    }
}
