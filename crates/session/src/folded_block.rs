//! The `<folded_calls>` text block, which has one line per folded call.

use std::collections::BTreeMap;

const OPEN_TAG: &str = "<folded_calls>\n";
pub const CLOSE_TAG: &str = "</folded_calls>";
/// Precedes the short id at the end of each line.
pub const ID_PREFIX: &str = " id=f-";
/// The id that expands to the list of all calls.
pub const INDEX_ID: &str = "f-all";
const INDEX_LINE: &str = "For the list of all earlier calls, expand id=f-all\n";
const PROSE_LINE: &str = "Your text between earlier calls was folded with them\n";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct FoldedBlock {
    /// Keyed by result index.
    pub lines: BTreeMap<usize, Box<str>>,
    /// True if the block refers to [`INDEX_ID`] because earlier lines were removed.
    pub has_index_line: bool,
    /// True if the block states that the text of replies was folded too.
    pub has_prose_line: bool,
}

impl FoldedBlock {
    /// Returns `None` if `text` is not a block. `find_result_index` maps a short id to its result index.
    pub fn parse(text: &str, find_result_index: impl Fn(&str) -> Option<usize>) -> Option<Self> {
        let text = text.strip_circumfix(OPEN_TAG, CLOSE_TAG)?;
        let parse_line =
            |line: &str| Some((find_result_index(line.trim_end().rsplit_once(ID_PREFIX)?.1)?, line.into()));
        Some(Self {
            lines: text.split_inclusive('\n').filter_map(parse_line).collect(),
            has_index_line: text.starts_with(INDEX_LINE),
            has_prose_line: text.split_inclusive('\n').any(|line| line == PROSE_LINE),
        })
    }

    pub fn merge(&mut self, other: &Self) {
        self.lines.extend(other.lines.clone());
        self.has_index_line |= other.has_index_line;
        self.has_prose_line |= other.has_prose_line;
    }

    pub fn render(&self) -> String {
        let lines: String = self.lines.values().map(|line| &**line).collect();
        let index_line = if self.has_index_line { INDEX_LINE } else { "" };
        let prose_line = if self.has_prose_line { PROSE_LINE } else { "" };
        format!("{OPEN_TAG}{index_line}{prose_line}{lines}{CLOSE_TAG}")
    }
}

/// Returns the suffix of `block` from its last id, which occurs nowhere else in a request.
pub fn find_unique_suffix(block: &str) -> &str {
    &block[block.rfind(ID_PREFIX).unwrap_or(0)..]
}
