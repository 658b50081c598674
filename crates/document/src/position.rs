//! Positions and ranges in a text.

use std::fmt;

/// A 1-based line number and a 0-based byte offset in the decoded line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u64,
    pub byte: u64,
}

impl Position {
    pub const START: Position = Position::from_line(1);

    pub const fn from_line(line: u64) -> Position {
        Position { line, byte: 0 }
    }
}

/// The text from `start` to the end of `last_line`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineRange {
    pub start: Position,
    pub last_line: u64,
}

impl LineRange {
    /// Parses `29`, `120-180`, `40-` or `1:51200`.
    pub fn parse(text: &str) -> Option<LineRange> {
        let parse_number = |text: &str| text.trim().trim_start_matches(['L', 'l']).parse::<u64>().ok();
        let range = text.split_once(['-', '–']).or_else(|| text.split_once(".."));
        let start = range.map_or(text, |(start, _)| start);
        let (line, byte) = start.split_once(':').unwrap_or((start, "0"));
        let start_position = Position { line: parse_number(line)?, byte: parse_number(byte)? };
        let last = match range {
            None => start_position.line,
            Some((_, end)) if end.trim().is_empty() => u64::MAX,
            Some((_, end)) => parse_number(end)?,
        };
        (1..=last).contains(&start_position.line).then_some(LineRange { start: start_position, last_line: last })
    }
}

impl fmt::Display for LineRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.start.line)?;
        if self.start.byte > 0 {
            write!(formatter, ":{}", self.start.byte)?;
        }
        match self.last_line {
            u64::MAX => write!(formatter, "-"),
            last if last == self.start.line => Ok(()),
            last => write!(formatter, "-{last}"),
        }
    }
}
