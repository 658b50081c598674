//! Finds the lines that state the outcome of a run or the state of a listing.

use rustc_hash::FxHashSet;
use thresh_document::Document;

use crate::log::{LineFlags, Log};
use crate::selection::Selection;

const MAX_PASSING_SUMMARIES: usize = 40;
/// The limit on failing summaries, and on passing ones in a failed run.
const MAX_FAILED_RUN_SUMMARIES: usize = 6;
const MAX_SUMMARY_BYTES: usize = 300;
/// The number of final lines that are searched for totals.
const TAIL_LINE_COUNT: usize = 12;
const MAX_STATUS_LINES: usize = 24;
const MAX_FAILED_EVENTS: usize = 12;
const MAX_EVENT_DETAILS: usize = 5;
const MAX_EVENT_DISTANCE: usize = 200;
const OUTCOME_KEYS: [&str; 8] = ["action", "event", "status", "outcome", "result", "state", "type", "level"];

/// Returns the summaries of all parts of a run, and its final totals.
pub(super) fn find_summaries(document: &Document, log: &Log, selection: &Selection, has_failed: bool) -> Vec<usize> {
    let is_short = |line: &usize| document.text(*line).len() <= MAX_SUMMARY_BYTES;
    let summaries: Vec<usize> = list_summaries(log).filter(is_short).collect();
    let shown = summaries.iter().filter(|line| selection.contains(**line)).chain(summaries.last());
    let templates: FxHashSet<u64> = shown.map(|line| log.lines[*line].template_hash).collect();
    let prefixes: FxHashSet<u64> = summaries.last().map(|line| log.lines[*line].prefix_hash).into_iter().collect();
    let (failing, mut passing): (Vec<usize>, Vec<usize>) =
        summaries.iter().partition(|line| log.lines[**line].has_any(LineFlags::FAILURE_COUNT));
    passing.retain(|line| {
        (templates.contains(&log.lines[*line].template_hash) || prefixes.contains(&log.lines[*line].prefix_hash))
            && list_counts(document.text(*line)).any(|count| count > 0)
    });
    if has_failed && passing.len() > MAX_FAILED_RUN_SUMMARIES {
        passing.clear();
    }
    let has_totals = |line: &usize| {
        let text = document.text(*line);
        !log.lines[*line].has_any(LineFlags::QUOTED_SOURCE | LineFlags::STACK_FRAME)
            && text.split(", ").filter(|clause| list_counts(clause).next().is_some()).count() >= 2
    };
    let totals = document.indices().rev().take(TAIL_LINE_COUNT).filter(is_short).find(has_totals);
    let failing = failing.into_iter().rev().take(MAX_FAILED_RUN_SUMMARIES);
    failing.chain(passing.into_iter().rev().take(MAX_PASSING_SUMMARIES)).chain(totals).collect()
}

/// Returns the lines that count tests or errors.
fn list_summaries(log: &Log) -> impl Iterator<Item = usize> {
    (0..log.lines.len()).filter(|line| log.lines[*line].has_any(LineFlags::TEST_COUNT))
}

/// Returns the integers of `text` that are words of their own, which excludes durations and versions.
fn list_counts(text: &str) -> impl Iterator<Item = u64> {
    text.split([' ', ',', ';', '(', ')']).filter_map(|word| word.parse().ok())
}

/// Returns the last line of a table if it is a total or a row count.
pub(super) fn find_table_footer(document: &Document) -> Vec<usize> {
    let last = document.indices().rfind(|line| document.text(*line).contains(char::is_alphanumeric));
    Vec::from_iter(last.filter(|line| {
        let text = document.text(*line).to_lowercase();
        text.len() <= MAX_SUMMARY_BYTES && (text.contains("total") || text.contains(" rows"))
    }))
}

/// Returns the few unindented lines of a listing whose items are indented, such as the state in `git status`, or else
/// a comment in its first line.
pub(super) fn find_status_lines(document: &Document) -> Vec<usize> {
    let is_status = |line: &usize| document.text(*line).starts_with(|character: char| !character.is_whitespace());
    let lines: Vec<usize> = document.indices().filter(is_status).take(MAX_STATUS_LINES + 1).collect();
    match lines.len() <= MAX_STATUS_LINES && lines.len() * 4 < document.len() {
        true => lines,
        false => document.indices().take(1).filter(|line| document.text(*line).starts_with('#')).collect(),
    }
}

/// Returns the events of a JSON Lines stream that report a failure, each with the output of the same test or package.
pub(super) fn find_failed_events(document: &Document) -> Vec<usize> {
    let is_event =
        |line: &usize| document.text(*line).starts_with('{') && document.text(*line).trim_end().ends_with('}');
    let has_outcome = |line: usize, outcomes: &[&str]| {
        list_string_fields(document.text(line)).any(|(key, value)| {
            OUTCOME_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known))
                && value
                    .split(['-', ':', '_'])
                    .any(|word| outcomes.iter().any(|known| word.eq_ignore_ascii_case(known)))
        })
    };
    let failures = (document.indices().filter(is_event))
        .filter(|line| has_outcome(*line, &["fail", "failed", "failure", "error", "fatal"]));
    let mut lines = Vec::new();
    for failure in failures.take(MAX_FAILED_EVENTS) {
        lines.push(failure);
        // The most specific subject is the last: `Package` precedes `Test`.
        let subject = list_string_fields(document.text(failure))
            .filter(|(key, _)| ["test", "package", "importpath", "nodeid", "name"].contains(&&*key.to_lowercase()))
            .last();
        let is_detail = |line: &usize| {
            list_string_fields(document.text(*line)).any(|field| Some(field) == subject)
                && !has_outcome(*line, &["pass", "run", "start", "started", "pause", "cont"])
                && !["=== ", "--- "].iter().any(|marker| document.text(*line).contains(marker))
        };
        let earlier = (0..failure).rev().take(if subject.is_some() { MAX_EVENT_DISTANCE } else { 0 });
        lines.extend(earlier.filter(is_detail).take(MAX_EVENT_DETAILS));
    }
    lines
}

/// Returns the keys and values of the string fields of `event`. Values with escaped quotes are split.
fn list_string_fields(event: &str) -> impl Iterator<Item = (&str, &str)> {
    event.match_indices("\":").filter_map(|(offset, _)| {
        let value = event[offset + 2..].trim_start().strip_prefix('"')?.split('"').next()?;
        Some((event[..offset].rsplit('"').next()?, value))
    })
}
