//! Finds the few rows or lines that differ from all others. An excerpt without them would suggest uniformity.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use thresh_document::{Document, TableLayout, is_header_row};

use crate::log::{LineFlags, Log};
use crate::selection::Selection;

const MAX_TABLE_COUNT: usize = 4;
const MIN_ROW_COUNT: usize = 12;
const MAX_COLUMN_COUNT: usize = 24;
const MAX_OUTLIER_COUNT: usize = 16;
const MAX_OUTLIER_BYTES: usize = 2400;
/// The percentage of rows that must share a value for the others to be outliers.
const MIN_MAJORITY_PERCENT: usize = 75;

/// Returns the rows before `end` that differ from the majority in the value of a column, or in its form apart from numbers.
pub(super) fn find_outlier_rows(document: &Document, layout: &TableLayout, end: usize) -> Vec<usize> {
    let rows = (layout.header.end..end).filter(|row| document.text(*row).contains(char::is_alphanumeric));
    let rows: Vec<(usize, Vec<&str>)> =
        rows.map(|row| (row, layout.split_cells(document.text(row)).take(MAX_COLUMN_COUNT).collect())).collect();
    let mut groups = Vec::new();
    for column in 0..rows.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0) {
        let cells = rows.iter().map(|(row, cells)| (*row, cells.get(column).copied().unwrap_or_default()));
        groups.push(find_minority(cells.clone()));
        groups.push(find_minority(cells.map(|(row, cell)| (row, hash_without_digits(cell)))));
    }
    merge_within_limit(document, groups)
}

/// Returns the outliers of the tables inside a log whose header row is selected. A blank line ends a table.
pub(super) fn find_embedded_outlier_rows(document: &Document, selection: &Selection) -> Vec<usize> {
    let headers = selection.iter_pieces().filter(|piece| is_header_row(document, *piece)).take(MAX_TABLE_COUNT);
    let find_outliers = |header: usize| {
        let end = (header..document.len()).find(|row| document.is_blank(*row)).unwrap_or(document.len());
        find_outlier_rows(document, &TableLayout::from_header_row(document, header), end)
    };
    headers.flat_map(find_outliers).collect()
}

/// Returns the lines whose first word differs from that of the majority. It needs no keywords of any language.
/// Warnings are excluded, because a note counts them.
pub(super) fn find_outlier_lines(document: &Document, log: &Log) -> Vec<usize> {
    let get_first_word = |(index, line)| {
        Some((index, str::split(line, |character: char| !character.is_alphabetic()).find(|word| word.len() > 1)?))
    };
    let mut lines = find_minority(document.iter_texts().enumerate().filter_map(get_first_word));
    lines.retain(|line| !log.lines[*line].has_any(LineFlags::WARNING | LineFlags::QUOTED_SOURCE));
    merge_within_limit(document, vec![lines])
}

fn hash_without_digits(cell: &str) -> u64 {
    let bytes = cell.bytes().filter(|byte| !byte.is_ascii_digit());
    bytes.fold(0, |hash, byte| thresh_document::words::mix_hash(hash, byte.into()))
}

/// Returns the indices whose value is not that of the majority, or nothing if there are too many of them.
fn find_minority<T: Hash + Eq>(values: impl Iterator<Item = (usize, T)>) -> Vec<usize> {
    let mut groups: FxHashMap<T, Vec<usize>> = FxHashMap::default();
    for (index, value) in values {
        groups.entry(value).or_default().push(index);
        if groups.len() > MAX_OUTLIER_COUNT + 1 {
            return Vec::new();
        }
    }
    let mut groups: Vec<Vec<usize>> = groups.into_values().collect();
    groups.sort_by_key(Vec::len);
    let majority_count = groups.pop().map_or(0, |group| group.len());
    let minority = groups.concat();
    let total_count = majority_count + minority.len();
    let has_majority = total_count >= MIN_ROW_COUNT && majority_count * 100 >= total_count * MIN_MAJORITY_PERCENT;
    if has_majority && minority.len() <= MAX_OUTLIER_COUNT { minority } else { Vec::new() }
}

/// Merges whole `groups`, smallest first, up to `MAX_OUTLIER_BYTES`.
fn merge_within_limit(document: &Document, mut groups: Vec<Vec<usize>>) -> Vec<usize> {
    groups.sort_by_key(Vec::len);
    let mut merged: Vec<usize> = Vec::new();
    for mut group in groups {
        group.retain(|row| !merged.contains(row));
        if merged.iter().chain(&group).map(|row| document.text(*row).len()).sum::<usize>() <= MAX_OUTLIER_BYTES {
            merged.extend(group);
        }
    }
    merged
}
