//! Finds the lines that match a regular expression, for `expand`. Time is linear in the size of the text.

use std::collections::VecDeque;
use std::io::{Read, Seek};
use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use regex::{Regex, RegexBuilder};
use thresh_document::{Fragment, LineRange, Position, ReadOptions, Reader, count_lines};

use crate::baseline::SizeLimits;
use crate::excerpt::{Excerpt, ExcerptBuilder};
use crate::paging::{PAGE_OVERHEAD_BYTES, parse_ranges};

const MAX_PATTERN_BYTES: usize = 2000;
const CONTEXT_LINE_COUNT: usize = 1;
/// A longer line is no context, and only the surroundings of its matches are shown.
const MAX_LINE_BYTES: usize = 1000;
const CONTEXT_BYTES: usize = 150;
/// Reserved for the header of each block of lines, and of each part of a line.
const BLOCK_HEADER_BYTES: usize = 24;
const PART_HEADER_BYTES: usize = 100;

/// Compiles a user's `pattern`. `^` and `$` match at the ends of a line, also before a CR.
pub fn compile_pattern(pattern: &str) -> Result<Regex> {
    ensure!(pattern.len() <= MAX_PATTERN_BYTES, "pattern is longer than {MAX_PATTERN_BYTES} bytes");
    let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
    regex.map_err(|error| anyhow!("pattern is not a valid regular expression: {error}"))
}

/// Returns the lines that match `pattern` with their context, up to `limits`. `spec` restricts the searched lines.
pub(crate) fn search_lines(
    source: &mut (impl Read + Seek),
    options: ReadOptions,
    pattern: &str,
    spec: Option<&str>,
    limits: SizeLimits,
) -> Result<Excerpt> {
    let regex = compile_pattern(pattern)?;
    let total_line_count = count_lines(source)?;
    let ranges = match spec {
        Some(spec) => parse_ranges(spec, options.numbering, total_line_count)?,
        None => vec![LineRange { start: Position::START, last_line: u64::MAX }],
    };
    let mut page = MatchPage {
        builder: ExcerptBuilder::new(total_line_count, options.numbering, None),
        remaining_bytes: limits.max_bytes.saturating_sub(PAGE_OVERHEAD_BYTES + spec.map_or(0, str::len)),
        remaining_line_count: limits.max_lines.saturating_sub(4),
        preceding_lines: VecDeque::new(),
        following_line_count: 0,
        last_shown_line: None,
        next_match: None,
    };
    let mut reader = Reader::new(source, options)?;
    let (mut match_count, mut last_matched_line) = (0, 0);
    for range in &ranges {
        reader.skip_to(range.start.line)?;
        page.preceding_lines.clear();
        page.following_line_count = 0;
        while reader.next_line() <= range.last_line
            && let Some(fragment) = reader.read_fragment()?
        {
            let start_byte = if fragment.position.line == range.start.line { range.start.byte } else { 0 };
            let offset = usize::try_from(start_byte.saturating_sub(fragment.position.byte)).unwrap_or(usize::MAX);
            let first_match = find_match(&regex, fragment.text, offset);
            if first_match.is_some() && last_matched_line != fragment.position.line {
                (match_count, last_matched_line) = (match_count + 1, fragment.position.line);
            }
            if page.next_match.is_none() {
                page.add_fragment(fragment, first_match, &regex);
            }
        }
    }
    let remaining_spec = page.next_match.map(|next| {
        let remaining = ranges.iter().filter(|range| range.last_line >= next.line);
        remaining
            .map(|range| LineRange { start: range.start.max(next), ..*range }.to_string())
            .collect::<Vec<_>>()
            .join(",")
    });
    Ok(page.builder.finish_search(match_count, remaining_spec))
}

/// Returns the byte range of the first match at or after `offset`. A leading BOM is not part of the line.
fn find_match(regex: &Regex, text: &str, offset: usize) -> Option<Range<usize>> {
    let content = text.strip_prefix('\u{feff}').unwrap_or(text);
    let bom_bytes = text.len() - content.len();
    // The CR of a CRLF would otherwise be followed by an empty line.
    let content = content.strip_suffix('\r').unwrap_or(content);
    let offset = Some(offset.saturating_sub(bom_bytes)).filter(|offset| *offset <= content.len())?;
    let found = regex.find_at(content, content.ceil_char_boundary(offset))?;
    Some(found.start() + bom_bytes..found.end() + bom_bytes)
}

struct MatchPage {
    builder: ExcerptBuilder,
    remaining_bytes: usize,
    remaining_line_count: usize,
    /// The unshown lines directly before the current one, with their numbers.
    preceding_lines: VecDeque<(u64, String)>,
    /// The number of context lines that the last match still gets.
    following_line_count: usize,
    last_shown_line: Option<u64>,
    /// The first match that did not fit.
    next_match: Option<Position>,
}

impl MatchPage {
    fn add_fragment(&mut self, fragment: Fragment, first_match: Option<Range<usize>>, regex: &Regex) {
        if fragment.text.len() > MAX_LINE_BYTES || fragment.position.byte > 0 {
            self.preceding_lines.clear();
            self.following_line_count = 0;
            self.add_long_line(fragment, first_match, regex);
        } else if first_match.is_some() {
            for (line, text) in std::mem::take(&mut self.preceding_lines) {
                self.try_push_line(Fragment { position: Position::from_line(line), text: &text, ..fragment });
            }
            self.following_line_count = CONTEXT_LINE_COUNT;
            self.next_match = (!self.try_push_line(fragment)).then_some(fragment.position);
        } else if self.following_line_count > 0 {
            self.following_line_count -= 1;
            self.try_push_line(fragment);
        } else {
            self.preceding_lines.push_back((fragment.position.line, fragment.text.to_owned()));
            if self.preceding_lines.len() > CONTEXT_LINE_COUNT {
                self.preceding_lines.pop_front();
            }
        }
    }

    fn add_long_line(&mut self, fragment: Fragment, mut next_match: Option<Range<usize>>, regex: &Regex) {
        let (text, mut shown_end) = (fragment.text, 0);
        while let Some(found) = next_match {
            let start = text.floor_char_boundary(found.start.saturating_sub(CONTEXT_BYTES)).max(shown_end);
            let match_end = text.ceil_char_boundary(found.end.min(found.start + MAX_LINE_BYTES));
            let end = text.ceil_char_boundary(match_end + CONTEXT_BYTES).max(start);
            if !self.try_reserve(end - start + PART_HEADER_BYTES, 2) {
                self.next_match = Some(fragment.slice(found.start, found.start).position);
                return;
            }
            self.builder.push(fragment.slice(start, end));
            shown_end = end;
            // A match may start in the shown context and end after it.
            let search_start = match_end.max(found.start + 1);
            next_match = (end < text.len()).then(|| find_match(regex, text, search_start)).flatten();
        }
    }

    fn try_push_line(&mut self, fragment: Fragment) -> bool {
        let header_count = usize::from(self.last_shown_line != Some(fragment.position.line - 1));
        let fits = self.try_reserve(fragment.text.len() + 1 + header_count * BLOCK_HEADER_BYTES, 1 + header_count);
        if fits {
            self.builder.push(fragment);
            self.last_shown_line = Some(fragment.position.line);
        }
        fits
    }

    fn try_reserve(&mut self, byte_count: usize, line_count: usize) -> bool {
        let fits = byte_count <= self.remaining_bytes && line_count <= self.remaining_line_count;
        if fits {
            self.remaining_bytes -= byte_count;
            self.remaining_line_count -= line_count;
        }
        fits
    }
}
