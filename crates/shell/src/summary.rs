//! The short form of a command line.

use std::ops::Range;

use crate::parse::ParsedScript;
use crate::syntax::{Command, Operator};

const STDERR_REDIRECTS: [&str; 2] = [" 2>&1", " 2>/dev/null"];

/// `source` without comments, leading `cd` commands, and trailing stages that only truncate the output.
pub(crate) fn summarize_command(source: &str, parsed: &ParsedScript) -> String {
    let get_text = |command: &Command| source.get(command.span.clone()).unwrap_or_default();
    let mut range = 0..source.len();
    let mut commands = if parsed.is_complete { &parsed.script[..] } else { &[] };
    while let [first, next, ..] = commands
        && first.operator == Operator::And
        && get_text(first).starts_with("cd ")
    {
        range.start = next.span.start;
        commands = &commands[1..];
    }
    while let [.., previous, last] = commands
        && (previous.operator, last.operator) == (Operator::Pipe, Operator::Sequence)
        && is_truncation(get_text(last))
    {
        range.end = previous.span.end;
        commands = &commands[..commands.len() - 1];
    }
    let code = remove_ranges(source, range, &parsed.comments);
    let code = code.trim();
    STDERR_REDIRECTS.iter().find_map(|redirect| code.strip_suffix(redirect)).unwrap_or(code).trim().to_owned()
}

fn is_truncation(stage: &str) -> bool {
    let mut words = stage.split_whitespace();
    let is_count = |word: &str| word.trim_start_matches(['-', '+', 'n', 'c']).bytes().all(|byte| byte.is_ascii_digit());
    matches!(words.next(), Some("head" | "tail" | "cat")) && words.all(is_count)
}

/// `range` of `source` without the sorted ranges `removed`.
fn remove_ranges(source: &str, range: Range<usize>, removed: &[Range<usize>]) -> String {
    let (mut text, mut offset) = (String::new(), range.start);
    for gap in removed.iter().filter(|gap| range.contains(&gap.start)) {
        text += source.get(offset..gap.start).unwrap_or_default();
        offset = gap.end;
    }
    text + source.get(offset..range.end).unwrap_or_default()
}
