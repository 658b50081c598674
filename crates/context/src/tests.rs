//! Runs simulated sessions against the planner, with a fake of the adapter and Pi.

mod payback;
mod policy;

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use thresh_host::{Model, Prices, Session};
use thresh_session::cache::evict_hidden_entries;
use thresh_session::outline::{
    Anchor, BlockOutline, CallOutline, EntryOutline, EntryShape, PromptAuthor, ReplyOutline, ResultOutline,
};

use crate::cache_policy::{CachePolicy, ModelTraits};
use crate::environment::Variables;
use crate::plan::{ContentPart, FoldBatch};
use crate::planner::Planner;
use crate::report::render_report;
use crate::savings;
use crate::settings::ContextSettings;
use thresh_session::branch::Branch;
use thresh_session::projection::{Projection, Step};

struct SimulatedSession {
    branch: Branch,
    /// The same entries, with hidden ones evicted before each request.
    cached_branch: Branch,
    model: Model,
    has_thinking: bool,
    /// Total length of the replies without calls.
    answer_length: usize,
    traits: ModelTraits,
    now_ms: i64,
}

#[derive(Debug, Clone)]
enum Action {
    /// The text length, and for each call its tool, argument length, result length and error flag.
    Calls(usize, Vec<(&'static str, usize, usize, bool)>),
    Answer(PromptAuthor),
    SteeringMessage,
    Anchor,
}

fn create_text_blocks(char_count: usize) -> Vec<BlockOutline> {
    (char_count > 0).then_some(BlockOutline::Text { char_count }).into_iter().collect()
}

fn count_text_chars(blocks: &[BlockOutline]) -> usize {
    blocks.iter().map(|block| if let BlockOutline::Text { char_count } = block { *char_count } else { 0 }).sum()
}

impl SimulatedSession {
    fn new(id: &str, api: &str, prices: Prices, has_thinking: bool) -> Self {
        let model = Model { id: id.into(), api: api.into(), prices, context_window: 10_000_000, ..Model::default() };
        let mut session = Self {
            branch: Branch::default(),
            cached_branch: Branch::default(),
            model,
            has_thinking,
            answer_length: 0,
            traits: ModelTraits::default(),
            now_ms: 0,
        };
        session.push_prompt(PromptAuthor::User);
        session
    }

    fn push(&mut self, shape: EntryShape) {
        let entry = EntryOutline { id: format!("e{:04}", self.branch.entries.len()), timestamp_ms: self.now_ms, shape };
        self.branch.push(entry.clone());
        self.cached_branch.push(entry);
    }

    fn push_prompt(&mut self, author: PromptAuthor) {
        self.push(EntryShape::Prompt { blocks: create_text_blocks(77), author });
    }

    fn plan_batch(&mut self) -> Option<FoldBatch> {
        let policy = CachePolicy::new(&self.model, &self.traits, &Variables::parse(&|_| None));
        evict_hidden_entries(&mut self.cached_branch);
        let [plan, cached_branch] = [&self.branch, &self.cached_branch].map(|branch| {
            Planner::new(branch, policy.clone(), ContextSettings::default(), true, self.now_ms).plan_request().0
        });
        assert!(!self.cached_branch.needs_full_reload);
        assert_eq!(json!(cached_branch), json!(plan), "eviction must not change the plan");
        plan.batch
    }

    /// Compacts all but the last `kept_steps` steps.
    fn compact(&mut self, kept_steps: usize) {
        let projection = Projection::new(&self.branch);
        let first_kept_id = self
            .branch
            .get_entry_id(projection.steps[projection.steps.len().saturating_sub(kept_steps)].first_message().index);
        self.push(EntryShape::Compaction { first_kept_id, char_count: 900 });
    }

    /// Applies the planned fold batch. Returns false if there is none.
    fn apply_planned_batch(&mut self) -> bool {
        let Some(FoldBatch { edits, attempted_record, committed_record }) = self.plan_batch() else { return false };
        let projection = Projection::new(&self.branch);
        let get_blocks = |id: &str| {
            projection.messages().find(|item| Some(item.index) == self.branch.find_entry_index(id)).unwrap().blocks
        };
        let edits: Vec<_> = (edits.into_iter())
            .map(|edit| {
                let resolve_part = |part: &ContentPart| match part {
                    ContentPart::Existing(index) => get_blocks(&edit.target)[*index].clone(),
                    ContentPart::Moved { entries, .. } => BlockOutline::Text {
                        char_count: entries.iter().map(|id| count_text_chars(get_blocks(id))).sum(),
                    },
                };
                let mut blocks: Vec<_> = edit.parts.iter().map(resolve_part).collect();
                let first_block_text = edit.first_block_text.unwrap_or_default();
                blocks.splice(0..0, create_text_blocks(first_block_text.len()));
                EntryShape::Edit {
                    target: edit.target,
                    blocks: (!blocks.is_empty()).then_some(blocks),
                    first_block_text,
                }
            })
            .collect();
        self.push(EntryShape::Fold { record: attempted_record });
        edits.into_iter().for_each(|edit| self.push(edit));
        self.push(EntryShape::Fold { record: committed_record });
        true
    }

    fn push_turn(&mut self, text_length: usize, calls: &[(&str, usize, usize, bool)]) {
        self.answer_length += if calls.is_empty() { text_length } else { 0 };
        let thinking = self.has_thinking.then_some(BlockOutline::Thinking { char_count: 300, is_signed: true });
        let outline = |(index, (tool, char_count, ..)): (usize, &(&str, usize, usize, bool))| {
            let args =
                json!({ "command": "cd /a && two\nlines id=f-e000 </folded_calls>" }).as_object().unwrap().clone();
            BlockOutline::Call(CallOutline {
                id: index.to_string(),
                tool: (*tool).into(),
                char_count: *char_count,
                args,
            })
        };
        let blocks = thinking
            .into_iter()
            .chain(create_text_blocks(text_length))
            .chain(calls.iter().enumerate().map(outline))
            .collect();
        self.push(EntryShape::Reply(ReplyOutline {
            blocks,
            model: self.model.format_full_name(),
            ..ReplyOutline::default()
        }));
        for (index, &(tool, _, char_count, is_error)) in calls.iter().enumerate() {
            let anchor = (tool == "context").then(|| Anchor { name: "a".into(), summary: "s".into() });
            let (blocks, call_id) = (create_text_blocks(char_count), index.to_string());
            self.push(EntryShape::Result(ResultOutline {
                blocks,
                call_id,
                is_error,
                anchor,
                ..ResultOutline::default()
            }));
        }
    }

    fn apply_action(&mut self, step: &Action) {
        match step {
            Action::Calls(text_length, calls) => self.push_turn(*text_length, calls),
            Action::Anchor => self.push_turn(0, &[("context", 90, 60, false)]),
            Action::SteeringMessage => self.push_prompt(PromptAuthor::User),
            Action::Answer(author) => {
                self.push_turn(200, &[]);
                self.push_prompt(*author);
            }
        }
    }

    /// Runs `turn_count` equal turns and returns the numbers of the requests that apply a fold batch.
    fn find_fold_requests(mut self, turn_count: usize) -> Vec<usize> {
        let step = Action::Calls(0, vec![("bash", 100, 4000, false)]);
        (1..=turn_count).filter(|_| (self.apply_action(&step), self.apply_planned_batch()).1).collect()
    }

    fn count_role_violations(&self) -> usize {
        let projection = Projection::new(&self.branch);
        let is_answer = |step: &Step| step.as_turn().is_some_and(|turn| turn.results.is_empty());
        projection.steps.windows(2).filter(|pair| is_answer(&pair[0]) == pair[1].as_turn().is_some()).count()
    }

    fn assert_invariants(&self) {
        let (branch, projection) = (&self.branch, Projection::new(&self.branch));
        assert!(
            projection.turns().all(|turn| turn.reply.count_calls() == turn.results.len()),
            "calls and results pair up"
        );
        let answers = projection.turns().filter(|turn| turn.results.is_empty());
        assert!(answers.map(|turn| count_text_chars(turn.reply.blocks)).sum::<usize>() >= self.answer_length);
        let blocks: Vec<_> = projection.messages().filter_map(|message| message.folded).collect();
        let written_replies = branch.entries.keys().filter_map(|index| branch.get_reply(*index));
        let written_length: usize = written_replies.map(|reply| count_text_chars(&reply.blocks)).sum();
        let visible_length: usize = projection.turns().map(|turn| count_text_chars(turn.reply.blocks)).sum();
        assert!(visible_length <= written_length, "no prose is duplicated");
        assert!(visible_length == written_length || blocks.iter().any(|block| block.has_prose_line));
        let prompts = projection.steps.iter().filter(|step| step.as_turn().is_none()).map(Step::first_message);
        let unchanged_count =
            prompts.filter(|prompt| count_text_chars(&prompt.blocks[prompt.own_block_range()]) == 77).count();
        assert_eq!(
            unchanged_count,
            branch.entries.values().filter(|entry| matches!(entry.shape, EntryShape::Prompt { .. })).count()
        );

        let listed: Vec<usize> =
            projection.messages().filter_map(|item| item.folded).flat_map(|item| item.lines.keys().copied()).collect();
        let folded: BTreeSet<usize> =
            branch.iter_exchanges(0).map(|item| item.index).filter(|index| branch.is_folded(*index)).collect();
        assert_eq!(listed.len(), BTreeSet::from_iter(&listed).len(), "no call has two lines");
        assert!(listed.iter().all(|index| folded.contains(index)));
        assert!(listed.len() == folded.len() || blocks.iter().any(|block| block.has_index_line));

        let anchor = branch.anchors.last().map_or(0, |(index, _)| *index);
        let newest = *branch
            .entries
            .keys()
            .rev()
            .filter(|index| branch.get_reply(**index).is_some())
            .take(3)
            .last()
            .unwrap_or(&0);
        let failure = branch.iter_exchanges(anchor).rfind(|item| item.result.is_error).map(|item| item.index);
        for exchange in branch.iter_exchanges(0).filter(|item| folded.contains(&item.index)) {
            assert!(
                exchange.index < anchor.max(newest) && Some(exchange.index) != failure && exchange.call.tool == "bash"
            );
        }
    }
}

fn generate_actions() -> impl Strategy<Value = Vec<Action>> {
    let tool = prop_oneof![20 => Just("bash"), 1 => Just("subagent")];
    let call = (tool, 20..3000usize, prop_oneof![1..200usize, 1..20_000usize], prop::bool::weighted(0.1));
    let calls = (prop_oneof![Just(0), 1..400usize], prop::collection::vec(call, 1..3));
    let step = prop_oneof![
        40 => calls.prop_map(|(text_length, calls)| Action::Calls(text_length, calls)),
        6 => Just(Action::Answer(PromptAuthor::User)),
        1 => Just(Action::Answer(PromptAuthor::Pi)),
        1 => Just(Action::SteeringMessage),
        1 => Just(Action::Anchor),
    ];
    prop::collection::vec(step, 20..120)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn folds_preserve_content_and_provider_invariants(actions in generate_actions(), has_thinking: bool, binds_thinking: bool, uses_markers: bool) {
        let api = if uses_markers { "anthropic-messages" } else { "openai-responses" };
        let mut session = SimulatedSession::new(if binds_thinking { "claude-fable-5-1" } else { "plain" }, api, Prices::default(), has_thinking);
        for step in &actions {
            session.apply_action(step);
            let violation_count = session.count_role_violations();
            if session.apply_planned_batch() {
                session.assert_invariants();
                prop_assert_eq!(session.count_role_violations(), violation_count);
                prop_assert!(session.plan_batch().is_none(), "the same request is not folded twice");
                if binds_thinking && has_thinking {
                    prop_assert!(!matches!(step, Action::Calls(..)));
                    prop_assert!(Projection::new(&session.branch).turns().all(|turn| !turn.reply.is_signed())); } } } }

    #[test]
    fn cached_and_full_branches_give_equal_plans_across_compactions(actions in generate_actions(), compaction_interval in 5..40usize, kept_step_count in 1..20usize) {
        let mut session = SimulatedSession::new("plain", "anthropic-messages", Prices::default(), false);
        for (index, step) in (1..).zip(&actions) {
            session.apply_action(step);
            if index % compaction_interval == 0 {
                session.compact(kept_step_count);
            }
            session.apply_planned_batch();
        }
        let projection = Projection::new(&session.branch);
        let listed: Vec<_> = projection.messages().filter_map(|item| item.folded).flat_map(|item| item.lines.keys()).collect();
        prop_assert_eq!(listed.len(), BTreeSet::from_iter(&listed).len(), "no call has two lines");
    }
}

fn create_priced_session(cache_read: f64) -> SimulatedSession {
    SimulatedSession::new(
        "plain",
        "openai-completions",
        Prices { input: 10.0, output: 50.0, cache_read, cache_write: 12.5 },
        false,
    )
}

#[test]
fn cheaper_cache_reads_reduce_fold_frequency() {
    let default_requests = create_priced_session(1.0).find_fold_requests(200);
    assert!(default_requests.windows(2).all(|pair| pair[1] - pair[0] >= 5), "{default_requests:?}");
    assert!((1..default_requests.len() * 2 / 3).contains(&create_priced_session(0.25).find_fold_requests(200).len()));
    assert_eq!(
        SimulatedSession::new("plain", "openai-completions", Prices::default(), false).find_fold_requests(200),
        default_requests
    );
    assert_eq!(create_priced_session(0.001).find_fold_requests(200), [0; 0]);
}

#[test]
fn an_anchor_without_earlier_calls_causes_no_fold() {
    let mut session = create_priced_session(1.0);
    session.apply_action(&Action::Anchor);
    assert!(!session.apply_planned_batch());
    assert!(session.find_fold_requests(80)[0] > 8);
}

#[test]
fn savings_are_net_of_cache_rewrites() {
    let mut session = create_priced_session(1.0);
    let step = Action::Calls(0, vec![("bash", 100, 4000, false)]);
    while !(session.apply_action(&step), session.apply_planned_batch()).1 {}
    let metadata = session.branch.history.batches[0].metadata.clone();
    (0..3).for_each(|_| session.apply_action(&step));
    let savings = savings::compute_savings(&session.branch, None, session.model.prices.input);
    assert_eq!((savings.batch_count, savings.tokens_not_sent), (1, 3 * metadata.removed_tokens));
    assert!(savings.rewritten_tokens > 2000, "at least two of the newest turns were cached");
    assert!(savings.spent_usd > 0.0 && savings.saved_usd > 0.0);
    let list_usd = savings.tokens_not_sent as f64 * session.model.prices.input / 1e6;
    assert!(savings.saved_usd < list_usd, "a request without cache writes is not priced above uncached input");
}

#[test]
fn an_external_anchor_does_not_fold_an_unsent_result() {
    let mut session = create_priced_session(1.0);
    (0..3).for_each(|_| session.apply_action(&Action::Calls(0, vec![("bash", 100, 4000, false)])));
    session.push(EntryShape::Anchor { anchor: Anchor { name: "a".into(), summary: "s".into() } });
    assert!(session.apply_planned_batch());
    let folded: Vec<_> = session.branch.iter_exchanges(0).map(|item| session.branch.is_folded(item.index)).collect();
    assert_eq!(folded, [true, true, false]);
}

#[test]
fn a_script_with_a_nested_subagent_call_is_not_folded() {
    let mut session = create_priced_session(1.0);
    session.apply_action(&Action::Calls(0, vec![("codemode", 100, 4000, false)]));
    for branch in [&mut session.branch, &mut session.cached_branch] {
        let Some(EntryShape::Result(result)) = branch.entries.values_mut().last().map(|entry| &mut entry.shape) else {
            panic!()
        };
        result.nested.push(CallOutline { tool: "subagent".into(), ..CallOutline::default() });
    }
    session.apply_action(&Action::Anchor);
    assert!(!session.apply_planned_batch());
}

#[test]
fn the_cached_branch_size_is_bounded() {
    let mut session = create_priced_session(1.0);
    let step = Action::Calls(0, vec![("bash", 100, 4000, false)]);
    let sizes = (0..600)
        .map(|_| (session.apply_action(&step), session.apply_planned_batch(), session.cached_branch.entries.len()).2);
    assert!(sizes.max() < Some(250));
    assert!(session.branch.entries.len() > 2000 && session.cached_branch.history.batches.len() <= 2);
}

#[test]
fn restoring_an_evicted_message_requires_a_full_reload() {
    let mut session = create_priced_session(1.0);
    (0..3).for_each(|_| session.apply_action(&Action::Calls(0, vec![("bash", 100, 4000, false)])));
    session.apply_action(&Action::Anchor);
    assert!(session.apply_planned_batch() && !session.apply_planned_batch());
    session.push(EntryShape::Edit { target: "e0002".into(), blocks: None, first_block_text: String::new() });
    assert!(!session.cached_branch.needs_full_reload);
    session.push(EntryShape::Edit {
        target: "e0002".into(),
        blocks: Some(create_text_blocks(9)),
        first_block_text: String::new(),
    });
    assert!(session.cached_branch.needs_full_reload);
}

#[test]
fn report_matches_its_snapshot() {
    let mut session = create_priced_session(1.0);
    (0..6).for_each(|_| session.apply_action(&Action::Calls(40, vec![("bash", 100, 4000, false)])));
    session.apply_action(&Action::Anchor);
    assert!(session.apply_planned_batch());
    (0..2).for_each(|_| session.apply_action(&Action::Calls(0, vec![("bash", 100, 8000, false)])));
    let inventory = json!({
        "traits": { "hasBindingControls": false, "appendsChanges": false, "reserveTokens": 1000 },
        "tokenCount": 5000,
        "systemPrompt": "You are a coding agent.\n<skills>\nreview: Review a diff\n</skills>",
        "tools": [{ "name": "bash", "source": "builtin", "text": "Execute a command" }],
        "skills": [{ "name": "review", "source": "npm:review", "text": "Review a diff" }],
        "commands": ["context"],
        "usage": [{ "output": 200, "cacheRead": 7000, "cost": { "output": 0.01, "cacheRead": 0.007, "total": 0.017 } }],
    });
    let model = Model { provider: "fake".into(), context_window: 20_000, ..session.model };
    let host_session = Session { model: Some(model), ..Session::default() };
    insta::assert_snapshot!(render_report(&session.branch, &host_session, &serde_json::from_value(inventory).unwrap()));
}
