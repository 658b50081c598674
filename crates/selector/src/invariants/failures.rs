//! Groups identical failures, so that the one that differs is shown.

use rustc_hash::FxHashMap;
use thresh_document::Document;

use crate::log::{LineFlags, Log};
use crate::selection::Selection;

/// A message that occurs this often could hide the others.
const MIN_GROUP_SIZE: usize = 5;
const MAX_DISTINCT_FAILURES: usize = 8;
const MAX_DETAIL_LINES: usize = 3;
/// The number of times that identical details are shown.
const MAX_SHOWN_COPIES: usize = 3;
/// Shorter details cost less than the header that their omission adds.
const MIN_OMITTED_BYTES: usize = 120;

/// If one message accounts for many failures, returns the first failure with each message, and its indented details.
pub(super) fn find_distinct_failures(document: &Document, log: &Log) -> Vec<usize> {
    // By message: the first line and the number of lines.
    let mut groups: FxHashMap<String, (usize, usize)> = FxHashMap::default();
    for line in log.find_failures() {
        if let Some(message) = extract_message(document.text(line)) {
            groups.entry(message).or_insert((line, 0)).1 += 1;
        }
    }
    if groups.len() > MAX_DISTINCT_FAILURES || groups.values().all(|(_, count)| *count < MIN_GROUP_SIZE) {
        return Vec::new();
    }
    let add_details = |(first, _): (usize, usize)| {
        let details = log.lines[first + 1..].iter().take(MAX_DETAIL_LINES).take_while(|line| {
            line.indentation > log.lines[first].indentation
                && !line.has_any(LineFlags::WORDLESS | LineFlags::TEST_PASSED)
        });
        first..first + 1 + details.count()
    };
    groups.into_values().flat_map(add_details).collect()
}

/// Returns the text after the last label or location of `line`, without numbers and quoted names.
fn extract_message(line: &str) -> Option<String> {
    let (label, message) = line.rsplit_once(": ").or(line.rsplit_once(" - "))?;
    // In `--- FAIL: TestName` the text after the label is a name.
    let is_message = message.trim().contains(' ') && !label.ends_with("FAIL") || label.ends_with("Error");
    let unquoted = message.split(['\'', '"', '`']).step_by(2);
    is_message.then(|| unquoted.flat_map(str::chars).filter(|character| character.is_alphabetic()).collect())
}

/// Returns the runs of selected lines that hold a failure and only repeat lines that are shown several times above.
pub(super) fn find_repeated_details(document: &Document, log: &Log, selection: &Selection) -> Vec<usize> {
    let mut shown_counts: FxHashMap<u64, usize> = FxHashMap::default();
    let is_repeat = |piece: &usize| {
        let count = shown_counts.entry(log.lines[*piece].content_hash).or_default();
        *count += 1;
        *count > MAX_SHOWN_COPIES && !log.lines[*piece].has_any(LineFlags::TEST_COUNT)
    };
    let repeats: Vec<usize> = selection.iter_pieces().filter(is_repeat).collect();
    let is_omitted = |run: &&[usize]| {
        document.slice_text(run[0]..run[run.len() - 1] + 1).len() >= MIN_OMITTED_BYTES
            && run.iter().any(|piece| log.lines[*piece].is_failure())
    };
    repeats.chunk_by(|previous, next| previous + 1 == *next).filter(is_omitted).flatten().copied().collect()
}
