//! Notes that describe the omitted lines of an excerpt.

use std::collections::BTreeMap;

use thresh_document::ContentType;
use thresh_text::format::pluralize;
use thresh_text::terminal::strip_control_sequences;

use crate::log::Log;
use crate::ranking::Ranking;
use crate::selection::Selection;

const MAX_SECTION_NAMES: usize = 20;
/// The names of omitted sections take at most the size of the selected text, or this if it is smaller.
const MIN_NAME_BUDGET_BYTES: usize = 1200;
/// The size of a name's line range and separator.
const NAME_OVERHEAD_BYTES: usize = 12;
/// The size of the names in the outline of an uncertain excerpt.
const OUTLINE_BUDGET_BYTES: usize = 6000;
const MAX_LISTED_LINES: usize = 12;
const MAX_REPEAT_NOTES: usize = 4;

/// Notes by the index of the piece that they precede. A note never separates two adjacent selected pieces.
pub(crate) type Notes = BTreeMap<usize, Vec<String>>;

pub(crate) fn build_notes(ranking: &Ranking, selection: &Selection, has_outline: bool) -> Notes {
    let mut notes = Notes::new();
    if !ranking.missing_identifiers.is_empty() {
        notes.entry(0).or_default().push(format!(
            "{} does not occur in {}",
            strip_control_sequences(&ranking.missing_identifiers.join(" or ")),
            ranking.part_name.unwrap_or("this text")
        ));
    }
    add_section_notes(ranking, selection, has_outline, &mut notes);
    if let Some(log) = &ranking.log {
        add_repeat_notes(ranking, log, selection, &mut notes);
    }
    let format_omission = |description: &str, pieces: Vec<usize>, unloaded_count: usize| {
        let mut line_numbers: Vec<String> = pieces
            .iter()
            .take(MAX_LISTED_LINES)
            .map(|piece| ranking.document.line_number(*piece).to_string())
            .collect();
        line_numbers.dedup();
        let count = pieces.len() + unloaded_count;
        let ellipsis = if count > line_numbers.len() { ", …" } else { "" };
        (!pieces.is_empty()).then(|| {
            format!(
                "not shown: {} {description}, at {}{ellipsis}",
                pluralize(count as u64, "line"),
                line_numbers.join(", ")
            )
        })
    };
    let omitted = |piece: &usize| !selection.contains(*piece);
    let failures = ranking.log.iter().flat_map(|log| find_omitted_failures(log, selection));
    let warnings = ranking.log.iter().filter(|_| !ranking.has_failed).flat_map(Log::find_warnings);
    let final_notes = [
        format_omission("reporting a failure", failures.collect(), ranking.omitted_failure_count),
        format_omission("with a warning", warnings.filter(omitted).collect(), 0),
        format_omission("matching as well", ranking.best_matches.iter().copied().filter(omitted).collect(), 0),
    ];
    notes.entry(ranking.document.len()).or_default().extend(final_notes.into_iter().flatten());
    notes
}

/// Returns the failure lines of which no duplicate is selected. The first occurrences of each template sort first.
fn find_omitted_failures(log: &Log, selection: &Selection) -> Vec<usize> {
    let mut is_selected = vec![false; log.lines.len()];
    selection.iter_pieces().for_each(|piece| is_selected[log.content_recurrences[piece].first as usize] = true);
    let mut omitted: Vec<usize> =
        log.find_failures().filter(|piece| !is_selected[log.content_recurrences[*piece].first as usize]).collect();
    omitted.sort_by_key(|piece| log.template_recurrences[*piece].earlier_count > 0);
    omitted
}

fn add_repeat_notes(ranking: &Ranking, log: &Log, selection: &Selection, notes: &mut Notes) {
    // By template: a selected piece, the count of omitted pieces, and the last omitted piece.
    let mut repeats: BTreeMap<u32, (usize, usize, usize)> = BTreeMap::new();
    for piece in selection.iter_pieces().filter(|piece| log.lines[*piece].is_failure_or_warning()) {
        repeats.insert(log.template_recurrences[piece].first, (piece, 0, 0));
    }
    for piece in ranking.document.indices().filter(|piece| !selection.contains(*piece)) {
        repeats
            .entry(log.template_recurrences[piece].first)
            .and_modify(|(_, count, last)| (*count, *last) = (*count + 1, piece));
    }
    let mut repeats: Vec<_> = repeats.into_values().filter(|(_, count, _)| *count >= 3).collect();
    repeats.sort_by_key(|(_, count, _)| usize::MAX - count);
    let at_least = if ranking.document.len() as u64 >= ranking.total_line_count { "" } else { "at least " };
    for (selected, count, last) in repeats.into_iter().take(MAX_REPEAT_NOTES) {
        let (line, last) = (ranking.document.line_number(selected), ranking.document.line_number(last));
        let gap = (selected..).find(|piece| !selection.contains(*piece)).unwrap_or(selected);
        notes
            .entry(gap)
            .or_default()
            .push(format!("{at_least}{count} more lines like line {line}, the last at {last}"));
    }
}

fn add_section_notes(ranking: &Ranking, selection: &Selection, has_outline: bool, notes: &mut Notes) {
    let Ranking { document, content_type, outline, .. } = ranking;
    let names_files = matches!(content_type, ContentType::Search | ContentType::Diff);
    let mut omitted = ranking.list_omitted_sections(selection);
    let count = omitted.len();
    // The files of a search are no outline: they give no hint of where the answer is.
    let has_outline = has_outline && *content_type != ContentType::Search;
    let selected_bytes: usize = selection.iter_pieces().map(|piece| document.text(piece).len()).sum();
    // A search has a note between most hits, and each note adds its own prefix.
    let name_bytes = if *content_type == ContentType::Search { selected_bytes / 2 } else { selected_bytes };
    let max_bytes = if has_outline { OUTLINE_BUDGET_BYTES } else { name_bytes.max(MIN_NAME_BUDGET_BYTES) };
    let max_bytes = max_bytes.min(ranking.max_excerpt_bytes / 3);
    if has_outline && let Some(unlikely) = omitted.get_mut(MAX_SECTION_NAMES..) {
        // The largest sections cover most of the text.
        unlikely.sort_by_key(|section| std::cmp::Reverse(outline.sections[*section].pieces.len()));
    }
    let mut bytes = 0;
    omitted.retain(|section| {
        bytes += outline.sections[*section].name.len() + NAME_OVERHEAD_BYTES;
        bytes <= max_bytes
    });
    omitted.truncate(if names_files || has_outline { usize::MAX } else { MAX_SECTION_NAMES });
    omitted.sort();
    let selected: Vec<usize> = selection.iter_pieces().collect();
    let mut gaps: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for section in omitted.iter().map(|index| &outline.sections[*index]) {
        let first_omitted =
            section.pieces.clone().find(|piece| !selection.contains(*piece)).unwrap_or(section.pieces.start);
        let gap = selected
            .partition_point(|piece| *piece < first_omitted)
            .checked_sub(1)
            .map_or(0, |before| selected[before] + 1);
        let (first, last) = (document.line_number(section.pieces.start), document.line_number(section.pieces.end - 1));
        let rest = if section.pieces.clone().any(|piece| selection.contains(piece)) { "more of " } else { "" };
        let name: String =
            strip_control_sequences(&section.name).chars().take(if names_files { usize::MAX } else { 60 }).collect();
        gaps.entry(gap).or_default().push(format!("{rest}{name} {first}-{last}"));
    }
    for (gap, names) in gaps {
        notes.entry(gap).or_default().push(format!("not shown: {}", names.join(", ")));
    }
    if count > omitted.len() {
        let noun = match content_type {
            ContentType::Source(_) => "other definition",
            _ if names_files => "other file",
            _ => "other section",
        };
        notes
            .entry(document.len())
            .or_default()
            .push(format!("not shown: {}", pluralize((count - omitted.len()) as u64, noun)));
    }
}
