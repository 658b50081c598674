//! Finds the cells of a password column in CSV, TSV and text tables.

use bstr::ByteSlice;

use crate::Span;
use crate::keys::{KeyClass, classify_key, is_key_byte};
use crate::line::{Line, trim_span};
use crate::values::is_secret_value;

const DELIMITERS: [&str; 6] = ["|", "│", "\t", ",", ";", "  "];
const MAX_HEADER_BYTES: usize = 2000;
const MAX_HEADER_CELL_BYTES: usize = 40;

pub(crate) struct Table {
    delimiter: &'static str,
    column_count: usize,
    secret_columns: Vec<(usize, KeyClass)>,
}

impl Table {
    pub(crate) fn parse_header(line: &Line) -> Option<Self> {
        let header = Some(&line.text[line.start..line.end]).filter(|header| header.len() <= MAX_HEADER_BYTES)?;
        if header.find_byteset("={}[]<").is_some() {
            return None;
        }
        let content = &line.text[line.find_content()];
        let delimiter = DELIMITERS.into_iter().find(|delimiter| content.contains_str(delimiter))?;
        let cells: Vec<&[u8]> = split_cells(line, delimiter).into_iter().map(|cell| &line.text[cell]).collect();
        let is_name = |cell: &&[u8]| {
            cell.len() <= MAX_HEADER_CELL_BYTES
                && cell.iter().all(|byte| is_key_byte(*byte) || b" #/".contains(byte) || *byte > 127)
        };
        // An argument list has the same shape, and a row of another table can contain the word "password".
        let is_list = matches!(delimiter, "," | ";")
            && (content.contains_str(", ") || content.ends_with_str(delimiter) || line.measure_indent() > 2);
        let is_row = line
            .iter_preceding()
            .take(2)
            .find(|previous| !is_rule(previous))
            .is_some_and(|previous| split_cells(&previous, delimiter).len() == cells.len());
        if cells.len() < 2 || is_list || is_row || !cells.iter().all(is_name) {
            return None;
        }
        let columns = cells.iter().enumerate().filter(|(_, cell)| cell.find_iter(" ").count() < 3);
        let secret_columns: Vec<_> = columns.filter_map(|(index, cell)| Some((index, classify_key(cell)?))).collect();
        let is_header = !secret_columns.is_empty() && (delimiter != "  " || !line.is_source_code(line.start));
        is_header.then_some(Self { delimiter, column_count: cells.len(), secret_columns })
    }

    /// Adds the secret cells of `line` to `spans`. Returns false if `line` is not part of the table.
    pub(crate) fn scan_row(&self, line: &Line, spans: &mut Vec<Span>) -> bool {
        if is_rule(line) {
            return true;
        }
        let cells = split_cells(line, self.delimiter);
        if cells.len() == self.column_count {
            let secrets = self.secret_columns.iter().map(|(index, class)| (cells[*index].clone(), *class));
            spans.extend(
                secrets.filter(|(cell, class)| is_secret_value(&line.text[cell.clone()], *class)).map(|(cell, _)| cell),
            );
        }
        cells.len() > 1
    }
}

/// Returns true for a horizontal line between rows.
fn is_rule(line: &Line) -> bool {
    let bytes = line.get_bytes_after(line.skip_prefix(), MAX_HEADER_BYTES);
    (bytes.contains_str("--") || bytes.contains_str("==") || bytes.contains_str("─"))
        && !bytes.iter().any(u8::is_ascii_alphanumeric)
}

fn split_cells(line: &Line, delimiter: &str) -> Vec<Span> {
    let mut start = line.skip_prefix();
    start += line.get_bytes_after(start, 2).iter().take_while(|byte| b"+-> ".contains(byte)).count();
    let (mut cells, mut is_quoted) = (Vec::new(), false);
    let offsets = start..=line.end;
    for offset in offsets {
        let rest = line.get_bytes_after(offset, delimiter.len());
        is_quoted ^= rest == b"\"" && matches!(delimiter, "," | ";");
        if offset >= start && (offset == line.end || !is_quoted && rest == delimiter.as_bytes()) {
            let cell = trim_span(line.text, start..offset);
            let is_string = matches!(line.text[cell.clone()], [b'"', .., b'"']);
            if delimiter != "  " || !cell.is_empty() {
                cells.push(if is_string { cell.start + 1..cell.end - 1 } else { cell });
            }
            start = offset + delimiter.len();
        }
    }
    cells
}
