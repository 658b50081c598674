//! Finds the headings that say which file, test, task or table a selected line of output belongs to.

use rustc_hash::FxHashMap;
use thresh_document::{Document, is_header_row, measure_indentation};

use crate::log::{LineFlags, Log};
use crate::selection::Selection;

const MAX_HEADING_BYTES: usize = 300;
/// The number of enclosing lines, by indentation, that a selected line gets in addition to the outermost.
const MAX_PARENT_COUNT: usize = 3;
/// A marked heading that is further above a line is added only to correct one that is shown already.
const MAX_HEADING_DISTANCE: usize = 60;
const MAX_STYLE_COUNT: usize = 16;
const MAX_TEST_OUTPUT_LINES: usize = 30;

/// Headings of one style are siblings: each ends the scope of the previous one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum HeadingStyle<'a> {
    /// A line that names only a file.
    Path,
    /// A line with this marker, such as `=== RUN name` or `____ name ____`.
    Marked(&'a str),
}

/// Returns the headings of the selected pieces: by indentation, by marker, and the header row of a table.
pub(super) fn find_headings(document: &Document, log: Option<&Log>, selection: &Selection) -> Vec<usize> {
    let mut headings = Vec::new();
    let mut parents: Vec<(usize, usize)> = Vec::new();
    // By style: the latest heading, and whether any heading of the style is shown.
    let mut latest: FxHashMap<HeadingStyle, (usize, bool)> = FxHashMap::default();
    let mut paragraph_start = 0;
    let mut header_row = None;
    // Lines before this index have been searched for a header row.
    let mut searched_end = 0;
    let end = selection.iter_pieces().last().map_or(0, |last| last + 1);
    for index in (0..end).filter(|index| document.piece(*index).position.byte == 0) {
        let text = document.text(index);
        let is_after_gap = index > 0 && document.line_number(index - 1) + 1 < document.line_number(index);
        if is_after_gap {
            // The true heading may be in the lines that were not loaded.
            parents.clear();
            latest.clear();
        }
        let is_blank = log.map_or_else(|| document.is_blank(index), |log| log.lines[index].has_any(LineFlags::BLANK));
        if is_blank || is_after_gap {
            (paragraph_start, header_row) = (index, None);
        }
        if is_blank {
            continue;
        }
        let indentation = log.map_or_else(|| measure_indentation(text), |log| log.lines[index].indentation.into());
        while parents.pop_if(|(_, level)| *level >= indentation).is_some() {}
        let own_style = detect_heading_style(text);
        if let Some(style) = own_style.filter(|style| latest.len() < MAX_STYLE_COUNT || latest.contains_key(style)) {
            let entry = latest.entry(style).or_default();
            *entry = (index, entry.1 || selection.contains(index));
        }
        if selection.contains(index) {
            headings.extend(parents.iter().rev().take(MAX_PARENT_COUNT).chain(parents.first()).map(|parent| parent.0));
            let nearest = latest.values().map(|(heading, _)| *heading).max();
            for (style, (heading, is_shown)) in &mut latest {
                let is_in_scope = match style {
                    HeadingStyle::Path => *heading >= paragraph_start || index - *heading <= MAX_HEADING_DISTANCE,
                    HeadingStyle::Marked(_) => Some(*heading) == nearest && index - *heading <= MAX_HEADING_DISTANCE,
                };
                *is_shown |= is_in_scope;
                headings.extend(is_shown.then_some(*heading));
            }
            let mut unsearched = paragraph_start.max(searched_end)..index;
            header_row = unsearched.rfind(|row| is_header_row(document, *row)).or(header_row);
            searched_end = index;
            headings.extend(header_row);
        }
        if log.is_none_or(|log| !log.lines[index].has_any(LineFlags::WORDLESS)) {
            parents.push((index, indentation));
        }
    }
    headings.retain(|heading| document.text(*heading).len() <= MAX_HEADING_BYTES);
    headings
}

fn detect_heading_style(line: &str) -> Option<HeadingStyle<'_>> {
    const MARKERS: [&str; 10] =
        ["=== ", "==> ", "# Subtest", "> Task ", "TASK [", "Running ", "FAIL ", "PASS ", "-[ ", "Test run for "];
    let body = line.trim_ascii();
    if body.len() > MAX_HEADING_BYTES {
        return None;
    }
    if let Some(marker) = MARKERS.iter().find(|marker| body.starts_with(**marker)) {
        return Some(HeadingStyle::Marked(if matches!(*marker, "FAIL " | "PASS ") { "PASS " } else { marker }));
    }
    // `--- PASS: name` and `--- a/file` close a test or start a diff, so dashes must also end the line.
    if let [first @ (b'=' | b'_' | b'*' | b'-' | b'#'), second, third, .., last] = body.as_bytes()
        && first == second
        && first == third
        && (*first != b'-' || last == first)
    {
        return body.contains(char::is_alphabetic).then(|| HeadingStyle::Marked(&body[..3]));
    }
    let path = ["FILE: ", "File: ", "Checking ", "Linting "].iter().find_map(|label| body.strip_prefix(label));
    let path = path.unwrap_or(body).trim_end_matches([':', '.', ' ']);
    let has_extension = || {
        path.rsplit_once('.').is_some_and(|(_, extension)| {
            extension.len() <= 6
                && extension.starts_with(char::is_lowercase)
                && extension.chars().all(char::is_alphanumeric)
        })
    };
    let is_path = !line.starts_with([' ', '\t'])
        && !path.contains([' ', '\t', '(', '=', '"'])
        && !path.get(2..).unwrap_or_default().contains(':')
        && has_extension();
    is_path.then_some(HeadingStyle::Path)
}

/// Returns all that a passing test printed if part of it is selected: the lines between two passes.
pub(super) fn find_test_output(log: &Log, selection: &Selection) -> Vec<usize> {
    let passes: Vec<usize> =
        (0..log.lines.len()).filter(|line| log.lines[*line].has_any(LineFlags::TEST_PASSED)).collect();
    let outputs = passes.array_windows().map(|[previous, next]| previous + 1..*next).filter(|lines| {
        lines.len() <= MAX_TEST_OUTPUT_LINES
            && lines.clone().any(|line| selection.contains(line))
            && !log.lines[lines.clone()].iter().any(|line| line.has_any(LineFlags::TEST_COUNT))
    });
    outputs.flat_map(|lines| lines.start..=lines.end).collect()
}
