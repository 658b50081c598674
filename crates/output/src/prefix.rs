//! The prefix of a text, for a request without an intent.

use std::io::{self, Cursor};

use anyhow::Result;
use thresh_text::tokens;

use crate::{OutputMetadata, OutputStore, RedactedSource, RenderedOutput, Request, SavedPart};

/// A prefix may end inside a line that is longer than this.
const MAX_CHUNK_BYTES: usize = 1_000;
const MAX_BYTES_PER_TOKEN: usize = 8;

impl OutputStore {
    /// Returns about `max_tokens` of `text` and a footer for `expand`. Fails if the rest cannot be saved.
    pub fn render_prefix(&self, text: &str, request: &Request, max_tokens: usize) -> Result<RenderedOutput> {
        if truncate_to_tokens(text, max_tokens).len() == text.len() {
            return Ok(RenderedOutput::from_whole_text(text.to_owned()));
        }
        // The footer's position refers to the saved text, which is redacted.
        let mut unredacted = Cursor::new(text);
        let mut source = RedactedSource::new(&mut unredacted)?;
        let text = &*io::read_to_string(&mut source)?;
        let prefix = truncate_to_tokens(text, max_tokens);
        if prefix.len() == text.len() {
            return Ok(RenderedOutput::from_whole_text(text.to_owned()));
        }
        let id = self.save_redacted(&mut source, &OutputMetadata::new(request))?;
        let footer = format_continuation_footer(prefix, text, request.get_numbering().first_line(), &id);
        let shown_line_count = prefix.matches('\n').count() as u64;
        let shown_ranges = Vec::from_iter((shown_line_count > 0).then_some((1, shown_line_count)));
        let part = SavedPart { id, shown_ranges, total_line_count: text.lines().count() as u64 };
        Ok(RenderedOutput { text: format!("{}\n{footer}", prefix.trim_end()), part: Some(part) })
    }
}

/// Returns the prefix of `text` that has at most about `max_tokens`. It ends at a line end, or inside a long line.
pub fn truncate_to_tokens(text: &str, max_tokens: usize) -> &str {
    let (mut end, mut token_count) = (0, 0);
    while end < text.len() {
        let window = &text[end..text.floor_char_boundary(end + MAX_CHUNK_BYTES)];
        let chunk = window.split_inclusive('\n').next().unwrap_or(window);
        // A run of one character has few tokens, but still fills the screen and the session log.
        token_count += tokens::estimate_tokens(chunk).max(chunk.len() / MAX_BYTES_PER_TOKEN);
        if token_count > max_tokens && end > 0 {
            break;
        }
        end += chunk.len();
    }
    &text[..end]
}

/// Returns the footer that gives the position in `text` after `prefix`. Lines are numbered from `first_line`.
fn format_continuation_footer(prefix: &str, text: &str, first_line: u64, id: &str) -> String {
    let shown_line_count = prefix.matches('\n').count() as u64;
    let byte_suffix = match prefix.rsplit('\n').next().unwrap_or_default().len() {
        0 => String::new(),
        byte_offset => format!(":{byte_offset}"),
    };
    format!(
        "[{shown_line_count} of {} lines shown; go on with expand lines=\"{}{byte_suffix}-\" id={id}]",
        text.lines().count(),
        first_line + shown_line_count
    )
}
