//! Which calls the planner folds, and when it folds inside the run of a model that binds its thinking.

use serde_json::{Value, json};
use thresh_host::Prices;
use thresh_session::outline::{BlockOutline, CallOutline, EntryShape, ReplyOutline, ResultOutline};
use thresh_session::projection::Projection;

use super::{Action, SimulatedSession, create_priced_session, create_text_blocks};
use crate::cache_policy::CatalogTier;
use crate::reuse::predict_use_count;

/// Appends one call with a result of `char_count` characters, and returns the index of the result.
fn push_call(session: &mut SimulatedSession, tool: &str, args: Value, char_count: usize) -> usize {
    let args = args.as_object().unwrap().clone();
    let call = BlockOutline::Call(CallOutline { tool: tool.into(), char_count: 100, args, ..CallOutline::default() });
    let model = session.model.format_full_name();
    session.push(EntryShape::Reply(ReplyOutline { blocks: vec![call], model, ..ReplyOutline::default() }));
    session.push(EntryShape::Result(ResultOutline { blocks: create_text_blocks(char_count), ..Default::default() }));
    session.branch.entries.len() - 1
}

fn run_edit_cycles(session: &mut SimulatedSession, cycle_count: usize) {
    for _ in 0..cycle_count {
        push_call(session, "edit", json!({ "path": "a.rs" }), 30);
        push_call(session, "bash", json!({ "command": "cargo test" }), 12_000);
        session.apply_planned_batch();
    }
}

#[test]
fn a_file_in_use_outlasts_newer_command_output() {
    for (tool, args) in [("read", json!({ "path": "a.rs" })), ("bash", json!({ "command": "cat ./a.rs" }))] {
        let mut session = create_priced_session(1.0);
        let read_index = push_call(&mut session, tool, args, 8000);
        let command_index = push_call(&mut session, "bash", json!({ "command": "cargo test" }), 8000);
        run_edit_cycles(&mut session, 10);
        assert_eq!([read_index, command_index].map(|index| session.branch.is_folded(index)), [false, true], "{tool}");
    }
}

#[test]
fn a_superseded_read_is_less_likely_to_be_used() {
    let mut session = create_priced_session(1.0);
    let indices = [(); 2].map(|()| push_call(&mut session, "read", json!({ "path": "a.rs" }), 8000));
    let [older, newer] =
        indices.map(|index| predict_use_count(&session.branch, session.branch.get_exchange(index).unwrap()));
    assert!(older < newer / 4.0, "{older} and {newer}");
}

#[test]
fn the_number_of_folded_lines_is_bounded() {
    let mut session = create_priced_session(1.0);
    for _ in 0..400 {
        session.apply_action(&Action::Calls(0, vec![("bash", 100, 4000, false)]));
        session.apply_planned_batch();
    }
    session.assert_invariants();
    let projection = Projection::new(&session.branch);
    let line_count: usize = projection.messages().filter_map(|message| Some(message.folded?.lines.len())).sum();
    assert!(line_count < 150, "{line_count}");
}

#[test]
fn a_binding_model_is_folded_inside_a_run_only_at_a_size_limit() {
    let prices = Prices { input: 10.0, output: 50.0, cache_read: 1.0, cache_write: 12.5 };
    let create_session = || SimulatedSession::new("claude-opus-5-5", "anthropic-messages", prices, true);
    assert_eq!(create_session().find_fold_requests(70), [0; 0]);

    let (mut small_window, mut tiered) = (create_session(), create_session());
    small_window.model.context_window = 50_000;
    tiered.traits.price_tiers =
        vec![CatalogTier { input_tokens_above: 50_000.0, prices: Prices { input: 20.0, ..prices } }];
    // Each turn has 1,132 tokens, so the 42nd reaches 95% of the limit.
    assert_eq!([small_window, tiered].map(|session| session.find_fold_requests(70)), [[42], [42]]);
}
