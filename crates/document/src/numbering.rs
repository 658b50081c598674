//! The relation between the line numbers of a text and those of the file that it shows.

/// Determines every line number that is rendered or parsed: headers, notes, intents and `expand` ranges.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LineNumbering {
    /// Lines are numbered from 1. The text starts at the first line of a file, or shows no file.
    #[default]
    FromStart,
    /// The text is consecutive lines of a file, starting at this line number.
    FromFileLine(u64),
    /// The text shows file content at unknown positions. Lines are numbered from 1, and the footer says so.
    OutputLines,
}

impl LineNumbering {
    /// Larger values are treated as unknown, so that arithmetic on line numbers cannot overflow.
    const MAX_FIRST_LINE: u64 = 1 << 48;

    /// `first_line` is the file line number of the text's first line, if it is known.
    pub fn new(first_line: Option<u64>, shows_file_content: bool) -> Self {
        match first_line {
            Some(0 | 1) => Self::FromStart,
            Some(line @ ..=Self::MAX_FIRST_LINE) => Self::FromFileLine(line),
            _ if shows_file_content => Self::OutputLines,
            _ => Self::FromStart,
        }
    }

    pub fn first_line(self) -> u64 {
        if let Self::FromFileLine(line) = self { line } else { 1 }
    }
}
