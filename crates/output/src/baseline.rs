//! The baseline: the result that stock Pi sends, after its truncation.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;

use thresh_document::{Origin, count_lines};
use thresh_selector::Baseline;
use thresh_text::tokens::estimate_tokens;

/// The host's limits on the size of a tool result. The defaults, for tests and training, are those that the selector was trained with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SizeLimits {
    pub max_lines: usize,
    pub max_bytes: usize,
}

impl Default for SizeLimits {
    fn default() -> Self {
        Self { max_lines: 2000, max_bytes: 50 * 1024 }
    }
}

/// Stock Pi's result, without its truncation notice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BaselineOutput {
    pub text: String,
    pub is_truncated: bool,
    /// The 1-based line numbers of `text`. Empty if it has no line.
    pub lines: RangeInclusive<u64>,
    /// `text` holds only the end of its first line.
    pub is_partial: bool,
    pub total_line_count: u64,
}

impl BaselineOutput {
    pub(crate) fn measure(&self, limits: SizeLimits) -> Baseline {
        // If one very long line leaves the baseline almost empty, an excerpt may use the full byte limit.
        let is_almost_empty = self.is_truncated
            && self.text.len() < limits.max_bytes / 10
            && self.lines.clone().count() < limits.max_lines;
        Baseline {
            token_count: estimate_tokens(&self.text),
            byte_count: self.text.len(),
            is_truncated: self.is_truncated,
            has_inner_carriage_return: self.text.trim_end().contains('\r'),
            total_line_count: self.total_line_count,
            max_excerpt_bytes: if is_almost_empty { limits.max_bytes } else { self.text.len() },
        }
    }
}

/// Returns the head of a file or the tail of a command's output, within `limits`.
pub fn truncate_output(
    source: &mut (impl Read + Seek),
    origin: Origin,
    limits: SizeLimits,
) -> io::Result<BaselineOutput> {
    // The window exceeds `max_bytes`, so a line that it splits never fits and is never mistaken for a complete line.
    let window_bytes = limits.max_bytes as u64 + 16;
    let total_line_count = count_lines(source)?;
    let size = source.stream_position()?;
    source.seek(SeekFrom::Start(if origin == Origin::File { 0 } else { size.saturating_sub(window_bytes) }))?;
    let mut bytes = Vec::with_capacity(size.min(window_bytes) as usize);
    source.take(window_bytes).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    if text.len() <= limits.max_bytes && total_line_count <= limits.max_lines as u64 {
        return Ok(BaselineOutput {
            text: text.into(),
            is_truncated: false,
            lines: 1..=total_line_count,
            is_partial: false,
            total_line_count,
        });
    }
    let text = text.strip_suffix('\n').unwrap_or(&text);
    let (retained, lines, is_partial) = match origin {
        Origin::File => {
            let (line_count, byte_count) = count_fitting_lines(text.split('\n'), limits);
            (&text[..byte_count], 1..=line_count, false)
        }
        Origin::Command => {
            let (line_count, byte_count) = count_fitting_lines(text.rsplit('\n'), limits);
            let (before, retained) = text.split_at(text.len() - byte_count);
            // Rather than send only blank lines, Pi sends the end of the long line before them.
            let is_partial = line_count == 0
                || (line_count < limits.max_lines as u64
                    && byte_count + 1 < limits.max_bytes
                    && retained.trim().is_empty()
                    && before.rsplit('\n').nth(1).is_some_and(|line| !line.trim().is_empty()));
            let retained =
                if is_partial { &text[text.ceil_char_boundary(text.len() - limits.max_bytes)..] } else { retained };
            (retained, total_line_count + 1 - line_count - u64::from(is_partial)..=total_line_count, is_partial)
        }
    };
    Ok(BaselineOutput { text: retained.into(), is_truncated: true, lines, is_partial, total_line_count })
}

/// Returns the number of `lines` within `limits`, and their joined length in bytes.
fn count_fitting_lines<'a>(lines: impl Iterator<Item = &'a str>, limits: SizeLimits) -> (u64, usize) {
    let lengths = lines.take(limits.max_lines).scan(0, |byte_count, line| {
        *byte_count += line.len() + 1;
        Some(*byte_count - 1)
    });
    (1..).zip(lengths.take_while(|byte_count| *byte_count <= limits.max_bytes)).last().unwrap_or((0, 0))
}
