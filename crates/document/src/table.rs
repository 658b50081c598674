//! The header row and the cells of a table.

use std::ops::Range;

use crate::document::Document;

const SEPARATORS: [&str; 4] = [",", "\t", "|", ";"];
/// Separates the cells of a table that is aligned with spaces.
const PADDING: &str = "  ";
/// The header row follows at most this many titles, comments or lines such as `sep=,`.
const MAX_PREAMBLE_LINES: usize = 12;
const SAMPLE_ROW_COUNT: usize = 60;

pub struct TableLayout {
    /// The header row and any rule below it.
    pub header: Range<usize>,
    separator: &'static str,
}

impl TableLayout {
    pub fn detect(document: &Document) -> TableLayout {
        let has_words = |index: &usize| document.text(*index).contains(char::is_alphanumeric);
        let rows: Vec<usize> = document.indices().filter(has_words).take(SAMPLE_ROW_COUNT).collect();
        let count_cells = |separator: &'static str, row: &usize| split_cells(document.text(*row), separator).count();
        // For each separator: the number of rows that have the median cell count, and that count.
        let candidates = SEPARATORS.into_iter().filter_map(|separator| {
            let mut counts: Vec<usize> = rows.iter().map(|row| count_cells(separator, row)).collect();
            counts.sort_unstable();
            let median = *counts.get(counts.len() / 2).filter(|median| **median > 1)?;
            Some((counts.iter().filter(|count| **count == median).count(), median, separator))
        });
        let delimited = candidates.max().filter(|(row_count, ..)| row_count * 3 >= rows.len() * 2);
        let mut preamble = rows.iter().copied().take(MAX_PREAMBLE_LINES + 1);
        let header = match delimited {
            // A spreadsheet pads its title to the full width with empty cells.
            Some((_, cell_count, separator)) => preamble.find(|row| {
                let text = document.text(*row).trim_start_matches('\u{feff}');
                let filled_count = split_cells(text, separator).filter(|cell| !cell.is_empty()).count();
                count_cells(separator, row) >= cell_count
                    && filled_count > usize::from(cell_count > 2)
                    && !text.starts_with("sep=")
            }),
            None => preamble.find(|row| is_header_row(document, *row)),
        };
        let header = header.or(rows.first().copied()).unwrap_or(0);
        let end = (header + 1..document.len()).take(2).find(has_words).unwrap_or(header + 1);
        TableLayout { header: header..end, separator: delimited.map_or(PADDING, |(.., separator)| separator) }
    }

    /// Returns the layout of a table inside other output, for a piece that satisfies [`is_header_row`].
    pub fn from_header_row(document: &Document, index: usize) -> TableLayout {
        let separator = ["|", "│", "\t"].into_iter().find(|separator| document.text(index).contains(separator));
        TableLayout { header: index..index + 1, separator: separator.unwrap_or(PADDING) }
    }

    pub fn split_cells<'a>(&self, row: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        split_cells(row, self.separator)
    }
}

/// Splits `row` at each `separator` outside double quotes, and trims the cells.
fn split_cells<'a>(row: &'a str, separator: &'static str) -> impl Iterator<Item = &'a str> {
    let (delimiter, mut is_quoted) = (separator.chars().next(), false);
    let mut previous = None;
    let cells = row.split(move |character| {
        is_quoted ^= character == '"';
        let is_repeated = previous.replace(character) == delimiter;
        !is_quoted && Some(character) == delimiter && (separator != PADDING || is_repeated)
    });
    cells.map(str::trim).filter(move |cell| separator != PADDING || !cell.is_empty())
}

/// Returns true if piece `index` names aligned columns: it is in uppercase, or has no numbers and a rule below it.
pub fn is_header_row(document: &Document, index: usize) -> bool {
    let text = document.text(index).trim();
    let is_rule = |line: &str| {
        ["---", "===", "───"].iter().any(|rule| line.contains(rule)) && !line.contains(char::is_alphanumeric)
    };
    let is_marked =
        || !text.contains(char::is_lowercase) || index + 1 < document.len() && is_rule(document.text(index + 1));
    let count_names = |separator| text.split(separator).filter(|cell| cell.contains(char::is_alphabetic)).count();
    is_marked()
        && !text.split([' ', '|']).any(|word| word.starts_with(|character: char| character.is_ascii_digit()))
        && [PADDING, "|", "│", "\t"].into_iter().any(|separator| count_names(separator) >= 2)
}
