//! Selected text, and its rendering for the model.

use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use thresh_document::{Fragment, LineNumbering, Position};
use thresh_text::format::pluralize;

const MAX_LISTED_LINES: usize = 6;

/// Spans of an input, in order, with notes about the omitted text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Excerpt {
    body: String,
    /// The byte ranges of `body` that hold input text, as opposed to headers and notes, each after the number of its first line.
    content_spans: Vec<(u64, Range<usize>)>,
    shown_ranges: Vec<RangeInclusive<u64>>,
    has_partial_lines: bool,
    total_line_count: u64,
    numbering: LineNumbering,
    exit_code: Option<i32>,
    /// The position at which pagination stopped, and the `lines` argument that continues from it.
    continuation: Option<(Position, String)>,
    /// For a pattern: the number of matching lines, and the `lines` argument for the matches that did not fit.
    search: Option<(u64, Option<String>)>,
}

/// A line of input text in an excerpt.
pub(crate) struct ContentLine<'a> {
    /// Its index among the lines that [`Excerpt::render`] returns.
    pub index: usize,
    /// Its number in the headers.
    pub number: u64,
    pub text: &'a str,
}

impl Excerpt {
    /// Renders the text for the model, with a footer that names the saved output `id`.
    pub fn render(&self, id: &str) -> String {
        let qualifier = if self.has_partial_lines { " in full" } else { "" };
        let mut text =
            format!("{}[{} of {} lines shown{qualifier}", self.body, self.shown_line_count(), self.total_line_count);
        text += &format_numbering_clause(self.numbering, self.total_line_count);
        if let Some(code) = self.exit_code.filter(|code| *code != 0) {
            let _ = write!(text, "; failed with exit code {code}");
        }
        if let Some((match_count, _)) = self.search {
            let _ = write!(text, "; {}", pluralize(match_count, "matching line"));
        }
        let _ = match (&self.continuation, &self.search) {
            (Some((_, lines)), _) => write!(text, "; go on with expand lines=\"{lines}\" id={id}]"),
            (_, Some((_, Some(lines)))) => {
                write!(text, "; go on with this pattern and expand lines=\"{lines}\" id={id}]")
            }
            _ => write!(text, "; expand id={id}]"),
        };
        text
    }

    /// The lines shown in full, numbered as in the headers.
    pub fn shown_ranges(&self) -> &[RangeInclusive<u64>] {
        &self.shown_ranges
    }

    /// Like [`Self::shown_ranges`], but numbered from the first line of the input.
    pub fn list_input_ranges(&self) -> Vec<(u64, u64)> {
        let offset = if let LineNumbering::FromFileLine(line) = self.numbering { line - 1 } else { 0 };
        self.shown_ranges.iter().map(|lines| (lines.start() - offset, lines.end() - offset)).collect()
    }

    pub(crate) fn list_content_lines(&self) -> Vec<ContentLine<'_>> {
        let (mut lines, mut offset, mut index) = (Vec::new(), 0, 0);
        for (first_number, span) in &self.content_spans {
            index += self.body[offset..span.start].matches('\n').count();
            for (number, text) in (*first_number..).zip(self.body[span.clone()].split_terminator('\n')) {
                lines.push(ContentLine { index, number, text });
                index += 1;
            }
            offset = span.end;
        }
        lines
    }

    pub fn shown_line_count(&self) -> u64 {
        self.shown_ranges.iter().map(|lines| lines.end() - lines.start() + 1).sum()
    }

    pub fn total_line_count(&self) -> u64 {
        self.total_line_count
    }

    /// The next position, if [`read_lines`](crate::read_lines) or [`read_page`](crate::read_page) reached a size limit.
    pub fn next(&self) -> Option<Position> {
        self.continuation.as_ref().map(|(position, _)| *position)
    }
}

/// Builds an [`Excerpt`] from fragments given in order.
pub(crate) struct ExcerptBuilder {
    excerpt: Excerpt,
    /// Consecutive complete lines, buffered because their header contains the last line number.
    block: Option<(RangeInclusive<u64>, String)>,
    /// The buffered fragments of a line that is not complete yet.
    partial_line: Option<(Position, String)>,
    /// The lines of `block` that omit overwritten states, each with the number of states.
    overwritten: Vec<(u64, u32)>,
}

impl ExcerptBuilder {
    pub(crate) fn new(total_line_count: u64, numbering: LineNumbering, exit_code: Option<i32>) -> ExcerptBuilder {
        let excerpt = Excerpt { total_line_count, numbering, exit_code, ..Excerpt::default() };
        ExcerptBuilder { excerpt, block: None, partial_line: None, overwritten: Vec::new() }
    }

    pub(crate) fn push(&mut self, fragment: Fragment) {
        let end =
            |(start, text): &(Position, String)| Position { line: start.line, byte: start.byte + text.len() as u64 };
        if self.partial_line.as_ref().is_some_and(|partial_line| end(partial_line) != fragment.position) {
            self.flush_pending();
        }
        self.partial_line.get_or_insert((fragment.position, String::new())).1.push_str(fragment.text);
        let Some((start, text)) = self.partial_line.take_if(|(start, _)| fragment.ends_line && start.byte == 0) else {
            return;
        };
        if self.block.as_ref().is_some_and(|(lines, _)| lines.end() + 1 != start.line) {
            self.flush_pending();
        }
        let (lines, block) = self.block.get_or_insert((start.line..=start.line, String::new()));
        *lines = *lines.start()..=start.line;
        block.push_str(&text);
        block.push('\n');
        if fragment.overwritten_count > 0 {
            self.overwritten.push((start.line, fragment.overwritten_count));
        }
    }

    /// Adds a marked line that is not part of the input.
    pub(crate) fn add_note(&mut self, note: &str) {
        self.flush_pending();
        let _ = writeln!(self.excerpt.body, "@@ ({note})");
    }

    pub(crate) fn finish(mut self, continuation: Option<(Position, String)>) -> Excerpt {
        self.flush_pending();
        Excerpt { continuation, ..self.excerpt }
    }

    pub(crate) fn finish_search(self, match_count: u64, remaining_lines: Option<String>) -> Excerpt {
        Excerpt { search: Some((match_count, remaining_lines)), ..self.finish(None) }
    }

    fn flush_pending(&mut self) {
        let excerpt = &mut self.excerpt;
        if let Some((lines, text)) = self.block.take() {
            let _ = write!(excerpt.body, "@@ {}-{}\n{text}", lines.start(), lines.end());
            excerpt.content_spans.push((*lines.start(), excerpt.body.len() - text.len()..excerpt.body.len()));
            let overwritten = std::mem::take(&mut self.overwritten);
            let mut start = *lines.start();
            for end in overwritten.iter().map(|(line, _)| *line).chain([lines.end() + 1]) {
                excerpt.shown_ranges.extend((start < end).then(|| start..=end - 1));
                start = end + 1;
            }
            if !overwritten.is_empty() {
                let _ = writeln!(excerpt.body, "@@ ({})", format_overwritten_note(&overwritten));
                excerpt.has_partial_lines = true;
            }
        }
        if let Some((Position { line, byte }, text)) = self.partial_line.take() {
            let end = byte + text.len() as u64;
            let _ = writeln!(
                excerpt.body,
                "@@ {line}-{line} (part of the line, from {line}:{byte} to {line}:{end})\n{text}"
            );
            excerpt.content_spans.push((line, excerpt.body.len() - text.len() - 1..excerpt.body.len()));
            excerpt.has_partial_lines = true;
        }
    }
}

fn format_overwritten_note(overwritten: &[(u64, u32)]) -> String {
    let state_count = overwritten.iter().map(|(_, count)| u64::from(*count)).sum();
    let lines: Vec<String> = overwritten.iter().take(MAX_LISTED_LINES).map(|(line, _)| line.to_string()).collect();
    let ellipsis = if overwritten.len() > lines.len() { ", …" } else { "" };
    format!("not shown: {}, at {}{ellipsis}", pluralize(state_count, "overwritten state"), lines.join(", "))
}

/// Returns the clause that a footer appends to its line count, for a text of `line_count` lines.
pub(crate) fn format_numbering_clause(numbering: LineNumbering, line_count: u64) -> String {
    match numbering {
        LineNumbering::FromStart => String::new(),
        LineNumbering::FromFileLine(line) => format!("; the output is file lines {line}-{}", line + line_count - 1),
        LineNumbering::OutputLines => "; numbers are output lines, not file lines".to_owned(),
    }
}
