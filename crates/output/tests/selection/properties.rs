//! Invariants over generated inputs.

use std::cell::Cell;
use std::io::Cursor;

use crate::common::{self, try_select};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use thresh_output::{Excerpt, Origin, Position, Request, SizeLimits, read_lines, read_page, truncate_output};
use thresh_text::{redraw::omit_overwritten_states, terminal::strip_terminal_codes};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "\n", "\n", "\n", "\n", "\n\n", "\r\n", "\r", "    ", "\t", " ", "{", "}", "[", "]", "(", ")", "\"", ":", ",", "# ", "/*", "*/", "- ",
    "error: ", "FAILED", "ok", "3 passed", "warning", "$ make", "##[error]", "at main.c:12", "2024-01-01T00:00:00Z ", "\x1b[31m", "\x1b",
    "\x08", "\0", "\u{feff}", "é", "缓存", "fn ", "def ", "class ", "basket", "retry_count", "diff --git a/x b/x", "@@ -1 +1 @@",
    "src/a.rs:3:", "the quick brown fox jumps over the lazy dog",
];

fn generate_texts() -> impl Strategy<Value = Vec<u8>> {
    let token = prop_oneof![
        400 => select(TOKENS).prop_map(|token| token.as_bytes().to_vec()),
        8 => any::<u8>().prop_map(|byte| vec![byte]),
        3 => (1..150usize).prop_map(|count| common::repeat_template("step # of many, all is well\n", 0..count).into_bytes()),
        1 => (select(TOKENS), 1..3000usize).prop_map(|(token, count)| token.repeat(count).into_bytes()),
    ];
    prop::collection::vec(token, 0..700).prop_map(|tokens| tokens.concat())
}

fn generate_requests() -> impl Strategy<Value = Request<'static>> {
    let intents =
        select(&["why did it fail", "where is the basket", "show retry_count", "find no_such_name", "缓存在哪里"][..]);
    let paths = select(&["a.rs", "a.py", "a.cpp", "a.rb", "a.json", "a.yml", "a.md", "a.diff", "a.csv", "a.log"][..]);
    let commands = select(&["make", "grep -rn a .", "./run"][..]);
    (intents, paths, commands, prop::option::of(0..2), any::<bool>()).prop_map(
        |(intent, path, command, exit_code, is_file)| match is_file {
            true => common::build_file_request(path, intent),
            false => Request { exit_code, ..common::build_command_request(command, 0, intent) },
        },
    )
}

/// Returns the lines of `bytes` as an excerpt must render them.
fn decode_lines(bytes: &[u8], origin: Origin) -> Vec<String> {
    let shown =
        |line: &str| if origin == Origin::File { line.to_owned() } else { strip_terminal_codes(line).into_owned() };
    String::from_utf8_lossy(bytes).split_terminator('\n').map(shown).collect()
}

/// Parses the rendered `excerpt` by its headers.
fn parse_spans(excerpt: &Excerpt) -> Vec<(Position, String)> {
    let text = excerpt.render("x1");
    let (mut rows, mut spans) = (text.split('\n'), Vec::new());
    while let Some(header) = rows.next().unwrap().strip_prefix("@@ ") {
        if !header.starts_with('(') {
            let numbers: Vec<u64> =
                header.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect();
            let byte = numbers.get(3).copied().unwrap_or(0);
            spans.extend(
                (numbers[0]..=numbers[1]).map(|line| (Position { line, byte }, rows.next().unwrap().to_owned())),
            );
        }
    }
    assert_eq!(rows.next(), None, "the line with the id is the last");
    spans
}

fn assert_valid_excerpt(excerpt: &Excerpt, bytes: &[u8], request: Request) {
    let (expected, spans) = (decode_lines(bytes, request.origin), parse_spans(excerpt));
    assert!(spans.is_sorted_by(|a, b| a.0 < b.0));
    let raw_text = String::from_utf8_lossy(bytes);
    let raw_lines: Vec<&str> = raw_text.split('\n').collect();
    let mut complete_lines = Vec::new();
    for (position, text) in spans {
        let line = &expected[position.line as usize - 1];
        let (final_state, omitted_count) = omit_overwritten_states(raw_lines[position.line as usize - 1]);
        let is_final_state = request.origin == Origin::Command && position.byte == 0 && text == final_state;
        assert!(is_final_state || line[position.byte as usize..].starts_with(&text), "{position:?}");
        assert!(!is_final_state || omitted_count == 0 || excerpt.render("x1").contains(" overwritten state"));
        complete_lines
            .extend((if is_final_state { omitted_count == 0 } else { text == *line }).then_some(position.line));
    }
    assert_eq!(excerpt.shown_ranges().iter().cloned().flatten().collect::<Vec<_>>(), complete_lines);
    assert_eq!(excerpt.total_line_count(), expected.len() as u64);
    let baseline = truncate_output(&mut Cursor::new(bytes), request.origin, SizeLimits::default()).unwrap();
    // A line above the byte limit can leave the baseline almost empty.
    let max_bytes = if expected.iter().any(|line| line.len() > 45_000) { 50 * 1024 } else { baseline.text.len() };
    assert!(excerpt.render("x1").len() <= max_bytes);
}

const CASE_COUNT: u32 = 150;

fn build_config() -> Config {
    Config {
        cases: CASE_COUNT,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

/// Runs `property`, which returns true if it checked an excerpt, and asserts that at least `min_count` cases did.
fn run_property<S: Strategy>(strategy: S, min_count: u32, property: impl Fn(S::Value) -> bool) {
    let excerpt_count = Cell::new(0);
    let result = TestRunner::new(build_config()).run(&strategy, |value| {
        excerpt_count.update(|count| count + u32::from(property(value)));
        Ok(())
    });
    result.unwrap();
    assert!(excerpt_count.get() >= min_count, "only {} of {CASE_COUNT} cases produced an excerpt", excerpt_count.get());
}

#[test]
fn excerpts_are_deterministic_ordered_spans_within_the_baseline_size() {
    run_property((generate_texts(), generate_requests()), CASE_COUNT / 3, |(bytes, request)| {
        let Ok(selected) = try_select(&bytes, request) else { return false };
        assert_valid_excerpt(selected.excerpt(), &bytes, request);
        assert_eq!(try_select(&bytes, request).unwrap().excerpt(), selected.excerpt());
        true
    });
}

#[test]
fn reranked_excerpts_are_ordered_spans_within_the_baseline_size() {
    let strategy = (generate_texts(), generate_requests(), 0..300u64, 0..200u64);
    run_property(strategy, CASE_COUNT / 5, |(bytes, request, first_line, extra_lines)| {
        let Ok(selected) = try_select(&bytes, request) else { return false };
        assert!(selected.build_rerank_prompt().prompt.contains(request.intent));
        let excerpt = selected.apply_rerank_reply(&format!("{first_line}-{}", first_line + extra_lines));
        excerpt.inspect(|excerpt| assert_valid_excerpt(excerpt, &bytes, request)).is_some()
    });
}

proptest! {
    #![proptest_config(build_config())]

    #[test]
    fn pages_contain_all_of_the_input(bytes in generate_texts(), request in generate_requests()) {
        let mut rebuilt = vec![String::new(); decode_lines(&bytes, request.origin).len()];
        let mut add = |excerpt: &Excerpt| {
            for (position, text) in parse_spans(excerpt) {
                rebuilt[position.line as usize - 1].push_str(&text);
            }
        };
        let mut next = Some(Position::START);
        while let Some(from) = next {
            let page = read_page(&mut Cursor::new(&bytes), request.origin, from, SizeLimits::default()).unwrap();
            let text = page.render("x1");
            prop_assert!(text.len() <= 50 * 1024 && text.split('\n').count() <= 2000);
            add(&page);
            next = page.next();
        }
        prop_assert_eq!(rebuilt, decode_lines(&bytes, request.origin));
    }

    #[test]
    fn arbitrary_intents_and_ranges_do_not_panic(intent in "\\PC{0,40}", spec in "[0-9:,L -]{0,12}") {
        let text = common::repeat_template("fn part_#() {}\n", 0..40);
        let _ = try_select(&text, common::build_file_request("a.rs", &intent));
        if let Ok(excerpt) = read_lines(&mut Cursor::new(&text), Origin::File, &spec, SizeLimits::default()) {
            prop_assert!(!parse_spans(&excerpt).is_empty());
        }
    }
}
