//! Renders a data table as a pipe table whose first row is the header.

use url::Url;

use super::HIDDEN_MARKER;
use super::inline::{self, BlockKind};
use crate::outline::{Outline, Tag};

/// Maximum column count to which spanning cells are padded, so that a small page cannot produce a huge grid.
const MAX_PADDED_COLUMNS: usize = 64;

pub(super) fn render_table(
    outline: &Outline,
    table: usize,
    keep: &[bool],
    is_hidden: &[bool],
    base: Option<&Url>,
) -> String {
    let mut rows: Vec<Vec<String>> = Vec::new();
    // For each column, the number of the first row that no `rowspan` from an earlier row covers.
    let mut first_free_rows = [0; MAX_PADDED_COLUMNS];
    for element in &outline.elements[table..outline.elements[table].end] {
        let row_number = rows.len();
        match (element.tag, rows.last_mut()) {
            (Tag::Row, _) => rows.push(Vec::new()),
            (Tag::Cell { columns, rows: row_span, .. }, Some(row)) => {
                while first_free_rows.get(row.len()).is_some_and(|&first_free_row| first_free_row > row_number) {
                    row.push(String::new());
                }
                let column_index = row.len();
                let kept = element.blocks.clone().filter(|&block| keep[block]);
                let parts = kept.map(|block| {
                    let text = inline::render_block(outline, &outline.blocks[block], BlockKind::Cell, base);
                    if is_hidden[block] { format!("{HIDDEN_MARKER} {text}") } else { text }
                });
                row.push(parts.collect::<Vec<_>>().join("<br>"));
                for first_free_row in first_free_rows.iter_mut().skip(column_index).take(columns.into()) {
                    *first_free_row = row_number + usize::from(row_span);
                }
                row.resize(
                    (column_index + usize::from(columns)).min(MAX_PADDED_COLUMNS).max(column_index + 1),
                    String::new(),
                );
            }
            _ => {}
        }
    }
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
    let count_used_columns =
        |row: &Vec<String>| row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let Some(column_count) = rows.iter().map(count_used_columns).max() else { return String::new() };
    rows.insert(1, vec!["---".to_owned(); column_count]);
    let lines = rows.iter_mut().enumerate().map(|(index, row)| {
        if index == 0 || column_count <= MAX_PADDED_COLUMNS {
            row.resize(column_count, String::new());
        }
        format!("| {} |", row.join(" | "))
    });
    lines.collect::<Vec<_>>().join("\n")
}
