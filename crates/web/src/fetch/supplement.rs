//! Adds to an excerpt of the main content its callouts, and the matching lines of the rest of the page.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Cursor};
use std::ops::Range;

use thresh_output::{Curation, Excerpt, PassageScorer, RenderedOutput, Request, SizeLimits, SkipReason};
use thresh_page::{CalloutLines, LineKind};
use thresh_text::tokens::estimate_tokens;

use super::content::FullPage;

const MAX_CALLOUT_TOKENS: usize = 1_000;
/// The budgets for text and for links outside the main content. They double if the main content has no match.
const MAX_SECONDARY_TOKENS: usize = 600;
const MAX_NAVIGATION_TOKENS: usize = 150;
/// A section outside the main content that has at most this many lines is shown in full if any of it matches.
const MAX_SHORT_SECTION_LINES: usize = 12;

/// Renders `excerpt` of `text`, with the `callouts` that apply to its lines inserted in document order.
pub(super) fn render_with_callouts(
    excerpt: &Excerpt,
    id: String,
    text: &str,
    callouts: &[CalloutLines],
) -> RenderedOutput {
    let mut rendered = RenderedOutput::from_excerpt(excerpt, id);
    let lines: Vec<&str> = text.lines().collect();
    let shown = list_shown_lines(excerpt, &lines);
    let mut applicable: Vec<_> =
        callouts.iter().filter(|callout| shown.range(callout.scope.clone()).next().is_some()).collect();
    applicable.sort_by_cached_key(|CalloutLines { lines, .. }| {
        let neighbors = shown.range(..lines.start).next_back().into_iter().chain(shown.range(lines.start..).next());
        neighbors.map(|line| line.abs_diff(lines.start)).min()
    });
    let candidates = applicable.into_iter().flat_map(|callout| callout.lines.clone());
    let is_shown = |line: &usize| excerpt.shown_ranges().iter().any(|range| range.contains(&(*line as u64 + 1)));
    let added = take_within_budget(candidates.filter(|line| !is_shown(line)), &lines, MAX_CALLOUT_TOKENS);
    let mut blocks = group_lines(&added, &lines).into_iter().peekable();
    let added_count: usize = blocks.clone().map(|block| block.len()).sum();
    if let Some(part) = &mut rendered.part {
        part.shown_ranges.extend(blocks.clone().map(|block| (block.start as u64 + 1, block.end as u64)));
        part.shown_ranges.sort_unstable();
    }
    let (body, footer) = rendered.text.rsplit_once('\n').unwrap_or(("", &rendered.text));
    let mut output = String::new();
    for line in body.lines() {
        let first_line = line.strip_prefix("@@ ").and_then(|header| header.split_once('-')?.0.parse::<usize>().ok());
        while let Some(block) = blocks.next_if(|block| first_line.is_some_and(|first_line| block.start < first_line)) {
            output += &format_block(block, &lines);
        }
        output.extend([line, "\n"]);
    }
    output.extend(blocks.map(|block| format_block(block, &lines)));
    let count = excerpt.shown_line_count();
    if added_count > 0 {
        rendered.text =
            output + &footer.replacen(&format!("[{count} of"), &format!("[{} of", count + added_count as u64), 1);
    }
    rendered
}

/// Searches the whole page, and renders the selected lines that are outside the main content. Their prior is lower
/// because they compete with the main content, which is also searched alone, and because their budget is smaller.
pub(super) fn find_secondary_lines(
    FullPage { text, line_kinds, .. }: &FullPage,
    request: &Request,
    has_main_match: bool,
    limits: SizeLimits,
) -> io::Result<String> {
    if request.intent.trim().is_empty() {
        return Ok(String::new());
    }
    let text = thresh_secrets::redact(text);
    let get_kind = |line: usize| line_kinds.get(line).copied().unwrap_or(LineKind::Secondary);
    let blank_excluded = |(index, line)| if get_kind(index) == LineKind::Excluded { "" } else { line };
    let lines: Vec<&str> = text.lines().enumerate().map(blank_excluded).collect();
    let outside_lines =
        lines.iter().enumerate().map(|(index, line)| if get_kind(index) == LineKind::Main { "" } else { line });
    let match_counts = PassageScorer::new(request.intent).count_matching_terms(outside_lines);
    let request = Request { force_selection: true, ..*request };
    let selected: BTreeSet<usize> = match thresh_output::curate(&mut Cursor::new(lines.join("\n")), &request, limits)? {
        Curation::Selected(selection) => {
            let mut shown = list_shown_lines(selection.excerpt(), &lines);
            // The selector favours the first lines of a text. In a whole page, those are a menu.
            let is_navigation = |line: &usize| get_kind(*line) == LineKind::Navigation;
            let mut navigation = (0..lines.len()).filter(is_navigation);
            if has_main_match && !navigation.any(|line| match_counts[line] > 0) {
                shown.retain(|line| !is_navigation(line));
            }
            let is_outside = |line: usize| get_kind(line) != LineKind::Main;
            let sections = list_short_sections(&lines, is_outside);
            let matched = sections.into_iter().filter(|section| shown.range(section.clone()).next().is_some());
            matched.flatten().chain(shown.iter().copied()).collect()
        }
        Curation::Skipped(SkipReason::TooShort | SkipReason::InsufficientSavings) => (0..lines.len()).collect(),
        // The intent may use other words than the page does.
        Curation::Skipped(_) if !has_main_match => {
            (0..lines.len()).filter(|&line| get_kind(line) == LineKind::Secondary).collect()
        }
        _ => BTreeSet::new(),
    };
    let mut shown = BTreeSet::new();
    for (kind, max_tokens) in
        [(LineKind::Secondary, MAX_SECONDARY_TOKENS), (LineKind::Navigation, MAX_NAVIGATION_TOKENS)]
    {
        let mut candidates: Vec<usize> = selected.iter().copied().filter(|&line| get_kind(line) == kind).collect();
        candidates.sort_by_key(|&line| Reverse(match_counts[line]));
        shown.extend(take_within_budget(
            candidates.into_iter(),
            &lines,
            max_tokens * if has_main_match { 1 } else { 2 },
        ));
    }
    Ok(group_lines(&shown, &lines).into_iter().map(|block| format_block(block, &lines)).collect())
}

/// Returns the zero-based indices of the non-blank `lines` that `excerpt` shows in full or in part.
fn list_shown_lines(excerpt: &Excerpt, lines: &[&str]) -> BTreeSet<usize> {
    let rendered = excerpt.render("");
    let partial = rendered.lines().filter(|line| line.contains("(part of the line"));
    let partial = partial.filter_map(|header| header.strip_prefix("@@ ")?.split_once('-')?.0.parse().ok());
    let numbers = excerpt.shown_ranges().iter().cloned().flatten().chain(partial);
    let indices = numbers.map(|number| (number as usize).saturating_sub(1));
    indices.filter(|&line| lines.get(line).is_some_and(|text| !text.is_empty())).collect()
}

/// Returns each run of at most `MAX_SHORT_SECTION_LINES` that starts at a heading and whose lines satisfy `predicate`.
fn list_short_sections(lines: &[&str], predicate: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let is_heading = |line: usize| lines[line].starts_with('#');
    let sections = (0..lines.len()).filter(|&line| is_heading(line)).map(|start| {
        start..(start + 1..lines.len()).find(|&line| is_heading(line) || !predicate(line)).unwrap_or(lines.len())
    });
    sections.filter(|section| predicate(section.start) && section.len() <= MAX_SHORT_SECTION_LINES).collect()
}

/// Returns the non-blank `candidates` that fit in `max_tokens`, taken in the order given.
fn take_within_budget(candidates: impl Iterator<Item = usize>, lines: &[&str], max_tokens: usize) -> BTreeSet<usize> {
    let mut remaining_tokens = max_tokens;
    let fits = |&line: &usize| {
        let Some(text) = lines.get(line).filter(|text| !text.is_empty()) else { return false };
        let rest = remaining_tokens.checked_sub(estimate_tokens(text));
        remaining_tokens = rest.unwrap_or(remaining_tokens);
        rest.is_some()
    };
    candidates.filter(fits).collect()
}

/// Groups `indices` into ranges, joining those that only one blank line separates.
fn group_lines(indices: &BTreeSet<usize>, lines: &[&str]) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for &line in indices {
        match blocks.last_mut() {
            Some(last) if last.end == line || last.end + 1 == line && lines[last.end].is_empty() => last.end = line + 1,
            _ => blocks.push(line..line + 1),
        }
    }
    blocks
}

fn format_block(block: Range<usize>, lines: &[&str]) -> String {
    format!("@@ {}-{}\n{}\n", block.start + 1, block.end, lines[block.clone()].join("\n"))
}
