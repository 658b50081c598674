//! Finds the fields that identify the record or list item that a selected line belongs to.

use std::collections::BTreeSet;
use std::ops::Range;

use thresh_document::{Document, Outline, measure_indentation};

use crate::selection::Selection;

const IDENTIFYING_KEYS: [&str; 12] =
    ["name", "id", "kind", "namespace", "title", "key", "path", "file", "filepath", "artifactid", "package", "email"];
const MAX_IDENTIFIER_COUNT: usize = 3;
const MAX_FIELD_BYTES: usize = 200;
/// The number of lines of a record that are searched for identifiers.
const MAX_SEARCHED_LINES: usize = 2000;
/// The first field of the first record is within this many lines.
const MAX_PREAMBLE_LINES: usize = 5;

/// Returns the identifiers of the array elements, list items and XML elements that hold selected pieces.
pub(super) fn find_item_identifiers(document: &Document, outline: &Outline, selection: &Selection) -> Vec<usize> {
    let sections: BTreeSet<usize> = selection.iter_pieces().flat_map(|piece| outline.iter_ancestors(piece)).collect();
    let items = sections.into_iter().map(|index| outline.sections[index].pieces.clone()).filter(|pieces| {
        let heading = document.text(pieces.start).trim();
        heading.starts_with("- ") || heading.starts_with(['<', '{']) && pieces.start > 0
    });
    items.flat_map(|pieces| find_identifiers(document, pieces.start + 1..pieces.end)).collect()
}

/// Returns the first line and the identifiers of the records that hold selected pieces, in a text that is a sequence
/// of records: each starts with a separator, or with the key of the first field.
pub(super) fn find_record_identifiers(document: &Document, selection: &Selection) -> Vec<usize> {
    let mut starts: Vec<usize> = document.indices().filter(|line| is_record_separator(document.text(*line))).collect();
    if starts.is_empty() {
        let get_key =
            |line: usize| parse_key(document.text(line)).filter(|_| measure_indentation(document.text(line)) == 0);
        let Some(first) = document.indices().take(MAX_PREAMBLE_LINES).find(|line| get_key(*line).is_some()) else {
            return starts;
        };
        let is_start = |line: &usize| document.is_blank(line - 1) && get_key(*line) == get_key(first);
        starts.extend([first].into_iter().chain((first + 1..document.len()).filter(is_start)));
        if starts.len() < 2 {
            return Vec::new();
        }
    } else if starts[0] > 0 {
        starts.insert(0, 0);
    }
    starts.push(document.len());
    let mut identifiers = Vec::new();
    for &[start, end] in starts.array_windows() {
        let first_field = start + usize::from(is_record_separator(document.text(start)));
        // A separator of a YAML stream also occurs in logs, where no field follows it.
        let has_fields =
            (first_field..end).take(MAX_PREAMBLE_LINES).filter_map(|line| parse_key(document.text(line))).count() > 1;
        if has_fields && (start..end).any(|piece| selection.contains(piece)) {
            identifiers.extend(start..=first_field);
            identifiers.extend(find_identifiers(document, first_field..end));
        }
    }
    identifiers
}

/// Returns true for `---`, `-[ RECORD 3 ]---` and `*** 3. row ***`.
fn is_record_separator(line: &str) -> bool {
    line.starts_with("-[ ") || line.trim_ascii_end() == "---" || line.starts_with("***") && line.contains(". row *")
}

/// Returns the identifying fields among the outermost fields of `lines`, and among those of their `metadata`.
fn find_identifiers(document: &Document, lines: Range<usize>) -> Vec<usize> {
    let fields = lines.take(MAX_SEARCHED_LINES).filter_map(|line| {
        let text = document.text(line);
        Some((line, parse_key(text)?.to_lowercase(), measure_indentation(text)))
    });
    let fields: Vec<(usize, String, usize)> = fields.collect();
    // Keys that are aligned on their right end, as by `mysql`, are all outermost.
    let right_ends = || fields.iter().map(|(_, key, indentation)| indentation + key.len());
    let is_right_aligned = right_ends().min() == right_ends().max();
    let outer_indentation = fields.iter().map(|field| field.2).min().unwrap_or(0);
    let mut identifiers = Vec::new();
    let (mut is_in_metadata, mut metadata_indentation) = (false, None);
    for (line, key, indentation) in &fields {
        let is_outermost = is_right_aligned || *indentation == outer_indentation;
        if is_outermost {
            (is_in_metadata, metadata_indentation) = (key == "metadata", None);
        }
        let is_metadata =
            is_in_metadata && !is_outermost && metadata_indentation.get_or_insert(indentation) == &indentation;
        let is_identifying = IDENTIFYING_KEYS.contains(&key.as_str()) || key.ends_with("name");
        if (is_outermost || is_metadata) && is_identifying && document.text(*line).len() <= MAX_FIELD_BYTES {
            identifiers.push(*line);
        }
    }
    identifiers.truncate(MAX_IDENTIFIER_COUNT);
    identifiers
}

/// Returns the key of `key: value`, `"key": value`, `key | value`, `key = value` or `<key>value</key>`.
fn parse_key(line: &str) -> Option<&str> {
    let (key, value) = line.split_once([':', '|', '=', '>'])?;
    let key = key.trim().trim_matches(['"', '<']);
    let is_key = key.starts_with(char::is_alphabetic)
        && !value.starts_with(':')
        && key.len() <= 40
        && key.chars().all(|character| character.is_alphanumeric() || "_-. ".contains(character))
        && key.matches(' ').count() <= 2;
    is_key.then_some(key)
}
