//! Reads line ranges and pages, for `expand`.

use std::io::{self, Read, Seek};

use thresh_document::{LineNumbering, LineRange, Position, ReadOptions, Reader, count_lines, skip_and_collect_titles};

use crate::baseline::SizeLimits;
use crate::excerpt::{Excerpt, ExcerptBuilder};

const MAX_RANGE_COUNT: usize = 100;
/// Reserved for each range's header and its entry in the footer.
const RANGE_OVERHEAD_BYTES: usize = 64;
/// Reserved for the footer and the headers of partial lines.
pub(crate) const PAGE_OVERHEAD_BYTES: usize = 480;
const NOTE_OVERHEAD_BYTES: usize = "@@ ()\n".len();

#[derive(Debug, thiserror::Error)]
pub enum LinesError {
    #[error("{0:?} is not a line or a range; write 29, 120-180, 5-9,40- or, from a byte of a long line, 1:51200")]
    InvalidRange(String),
    #[error("line {line} is past the end: there are {total_line_count} lines")]
    LineOutOfRange { line: u64, total_line_count: u64 },
    #[error("line {line} is not in this output, which is file lines {first_line}-{last_line}")]
    OutsideOutput { line: u64, first_line: u64, last_line: u64 },
    #[error("line {} has no byte {}", .0.line, .0.byte)]
    ByteOutOfRange(Position),
    #[error("at most {MAX_RANGE_COUNT} ranges can be requested at once")]
    TooManyRanges,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Reads the lines in `spec`, such as `29`, `120-180`, `5-9,40-` or `1:51200`, up to `limits`.
pub fn read_lines(
    source: &mut (impl Read + Seek),
    options: impl Into<ReadOptions>,
    spec: &str,
    limits: SizeLimits,
) -> Result<Excerpt, LinesError> {
    let total_line_count = count_lines(source)?;
    let options: ReadOptions = options.into();
    let ranges = parse_ranges(spec, options.numbering, total_line_count)?;
    match read_ranges(source, options, &ranges, total_line_count, limits)? {
        (_, Some(invalid_start)) => Err(LinesError::ByteOutOfRange(invalid_start)),
        (excerpt, None) => Ok(excerpt),
    }
}

/// Returns the sorted, disjoint ranges in `spec`. Each must overlap the text.
pub(crate) fn parse_ranges(
    spec: &str,
    numbering: LineNumbering,
    total_line_count: u64,
) -> Result<Vec<LineRange>, LinesError> {
    let parse =
        |text: &str| LineRange::parse(text).ok_or_else(|| LinesError::InvalidRange(text.chars().take(40).collect()));
    let mut ranges = spec.trim().trim_end_matches(',').split(',').map(parse).collect::<Result<Vec<_>, _>>()?;
    ranges.sort();
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start <= Position::from_line(earlier.last_line.saturating_add(1));
        if overlaps {
            earlier.last_line = earlier.last_line.max(later.last_line);
        }
        overlaps
    });
    if ranges.len() > MAX_RANGE_COUNT {
        return Err(LinesError::TooManyRanges);
    }
    let first_line = numbering.first_line();
    let last_line = first_line + total_line_count - 1;
    if let Some(range) = ranges.iter().find(|range| range.start.line > last_line || range.last_line < first_line) {
        let line = range.start.line;
        return Err(match first_line {
            1 => LinesError::LineOutOfRange { line, total_line_count },
            _ => LinesError::OutsideOutput { line, first_line, last_line },
        });
    }
    Ok(ranges)
}

/// Reads from `start` up to `limits`.
pub fn read_page(
    source: &mut (impl Read + Seek),
    options: impl Into<ReadOptions>,
    start: Position,
    limits: SizeLimits,
) -> io::Result<Excerpt> {
    let total_line_count = count_lines(source)?;
    Ok(read_ranges(source, options.into(), &[LineRange { start, last_line: u64::MAX }], total_line_count, limits)?.0)
}

/// Reads sorted, disjoint `ranges`. Also returns the first range start that is past the end of its line.
fn read_ranges(
    source: &mut (impl Read + Seek),
    options: ReadOptions,
    ranges: &[LineRange],
    total_line_count: u64,
    limits: SizeLimits,
) -> io::Result<(Excerpt, Option<Position>)> {
    let mut reader = Reader::new(source, options)?;
    let mut builder = ExcerptBuilder::new(total_line_count, options.numbering, None);
    let page_bytes = limits.max_bytes.saturating_sub(PAGE_OVERHEAD_BYTES + RANGE_OVERHEAD_BYTES * ranges.len());
    let (mut remaining_bytes, mut remaining_line_count) =
        (page_bytes, limits.max_lines.saturating_sub(ranges.len() * 2 + 2));
    let mut invalid_start = None;
    for (index, range) in ranges.iter().enumerate() {
        if options.numbering == LineNumbering::OutputLines {
            for note in skip_and_collect_titles(&mut reader, range.start.line)? {
                remaining_bytes = remaining_bytes.saturating_sub(note.len() + NOTE_OVERHEAD_BYTES);
                remaining_line_count = remaining_line_count.saturating_sub(1);
                builder.add_note(&note);
            }
        }
        reader.skip_to(range.start.line)?;
        while let Some(mut fragment) = reader.read_fragment()? {
            let is_last = fragment.ends_line && fragment.position.line >= range.last_line;
            if fragment.position < range.start {
                let skipped_bytes = usize::try_from(range.start.byte - fragment.position.byte).unwrap_or(usize::MAX);
                if skipped_bytes > fragment.text.len() || (skipped_bytes == fragment.text.len() && !fragment.ends_line)
                {
                    invalid_start = invalid_start.or(fragment.ends_line.then_some(range.start));
                    if is_last { break } else { continue }
                }
                fragment = fragment.slice(fragment.text.floor_char_boundary(skipped_bytes), fragment.text.len());
            }
            let is_first_fragment = index == 0 && fragment.position <= range.start;
            if remaining_line_count == 0 || fragment.text.len() >= remaining_bytes {
                // A line that fits a page of its own is not split, unless this page would otherwise be empty.
                let should_split = remaining_line_count > 0 && (fragment.text.len() >= page_bytes || is_first_fragment);
                let end = if should_split { fragment.text.floor_char_boundary(remaining_bytes) } else { 0 };
                let end = end.min(fragment.text.floor_char_boundary(fragment.text.len().saturating_sub(1)));
                if end > 0 {
                    builder.push(fragment.slice(0, end));
                }
                let next_start = fragment.slice(end, end).position;
                let remaining_ranges =
                    [LineRange { start: next_start, ..*range }].into_iter().chain(ranges[index + 1..].iter().copied());
                let remaining_ranges: Vec<String> = remaining_ranges.map(|range| range.to_string()).collect();
                return Ok((builder.finish(Some((next_start, remaining_ranges.join(",")))), invalid_start));
            }
            remaining_bytes -= fragment.text.len() + 1;
            remaining_line_count -= 1;
            builder.push(fragment);
            if is_last {
                break;
            }
        }
    }
    Ok((builder.finish(None), invalid_start))
}
