//! Runs tree-sitter-bash within a budget.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

const CHUNK_BYTES: usize = 64;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("tree-sitter supports the bash grammar's ABI");
        parser
    });
}

/// None if backtracking and error recovery exceed a budget that is linear in the length of `input`.
pub(super) fn build_tree(input: &[u8]) -> Option<Tree> {
    let remaining_steps = Cell::new(20_000 + 4 * input.len());
    let consume_steps = |count: usize| {
        remaining_steps.set(remaining_steps.get().saturating_sub(count));
        remaining_steps.get() > 0
    };
    let mut read_chunk = |offset: usize, _| match input.get(offset..) {
        Some(rest) if consume_steps(1) => &rest[..rest.len().min(CHUNK_BYTES)],
        _ => &[],
    };
    let mut check_progress =
        |_: &ParseState| if consume_steps(20) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.reset();
        parser.parse_with_options(
            &mut read_chunk,
            None,
            Some(ParseOptions::new().progress_callback(&mut check_progress)),
        )
    });
    tree.filter(|_| remaining_steps.get() > 0)
}

/// Keeps every byte offset. The grammar's scanner passes code points to `isdigit`, which is undefined above 255.
pub(super) fn normalize_input(source: &str) -> Vec<u8> {
    let mut input: Vec<u8> =
        source.bytes().map(|byte| if byte == 0 || !byte.is_ascii() { b'%' } else { byte }).collect();
    input.push(b'\n');
    input
}
