//! Decodes bytes into lines in bounded memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Seek};

use memchr::{memchr, memchr_iter, memchr2};
use thresh_text::redraw::omit_overwritten_states;
use thresh_text::terminal::strip_terminal_codes;

use crate::numbering::LineNumbering;
use crate::position::Position;

const BUFFER_BYTES: usize = 64 * 1024;
/// A longer line is read in several fragments.
const MAX_FRAGMENT_BYTES: u64 = 1 << 20;

/// A longer line is split into pieces that are addressed by byte offset, so nothing may be omitted inside it.
pub(crate) const MAX_UNSPLIT_LINE_BYTES: usize = 4000;

/// A text of any size, in memory or on disk.
pub trait Source: Read + Seek {}
impl<S: Read + Seek> Source for S {}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// Lines are decoded unchanged, so that they can be copied into an edit.
    File,
    /// Terminal control sequences are removed.
    #[default]
    Command,
}

/// Options for decoding and numbering lines.
#[derive(Debug, Clone, Copy)]
pub struct ReadOptions {
    pub origin: Origin,
    pub numbering: LineNumbering,
    /// Whether overwritten states are omitted from command output.
    pub omits_overwritten: bool,
}

impl ReadOptions {
    pub fn new(origin: Origin, numbering: LineNumbering) -> Self {
        Self { origin, numbering, omits_overwritten: false }
    }
}

impl From<Origin> for ReadOptions {
    fn from(origin: Origin) -> Self {
        Self::new(origin, LineNumbering::FromStart)
    }
}

/// A decoded line, or part of a long line.
#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub position: Position,
    pub text: &'a str,
    pub ends_line: bool,
    /// The raw line contains an SGR code for red.
    pub is_red: bool,
    /// The number of overwritten states that `text` omits. It is 0 unless the fragment is a complete line.
    pub overwritten_count: u32,
}

impl<'a> Fragment<'a> {
    /// Returns the fragment for the byte range `start..end` of `text`.
    pub fn slice(self, start: usize, end: usize) -> Fragment<'a> {
        Fragment {
            position: Position { line: self.position.line, byte: self.position.byte + start as u64 },
            text: &self.text[start..end],
            ends_line: self.ends_line && end == self.text.len(),
            ..self
        }
    }
}

pub struct Reader<'s, R> {
    source: BufReader<&'s mut R>,
    options: ReadOptions,
    next: Position,
    raw: Vec<u8>,
    text: String,
}

impl<'s, R: Read + Seek> Reader<'s, R> {
    pub fn new(source: &'s mut R, options: ReadOptions) -> io::Result<Self> {
        source.rewind()?;
        let source = BufReader::with_capacity(BUFFER_BYTES, source);
        let next = Position::from_line(options.numbering.first_line());
        Ok(Reader { source, options, next, raw: Vec::new(), text: String::new() })
    }

    pub fn read_fragment(&mut self) -> io::Result<Option<Fragment<'_>>> {
        self.raw.clear();
        if self.source.by_ref().take(MAX_FRAGMENT_BYTES).read_until(b'\n', &mut self.raw)? == 0 {
            return Ok(None);
        }
        let ends_line = self.raw.pop_if(|last| *last == b'\n').is_some() || self.finish_character()?;
        let decoded = String::from_utf8_lossy(&self.raw);
        let is_command = self.options.origin == Origin::Command;
        let is_complete_line = ends_line && self.next.byte == 0;
        let may_be_redrawn = is_command && self.options.omits_overwritten && is_complete_line;
        let final_state = (may_be_redrawn && memchr2(b'\r', 0x08, self.raw.trim_ascii_end()).is_some())
            .then(|| omit_overwritten_states(&decoded))
            .filter(|(text, _)| text.len() <= MAX_UNSPLIT_LINE_BYTES);
        let (visible_text, overwritten_count) = match final_state {
            Some((text, count)) => (Cow::Owned(text), count),
            None if is_command => (strip_terminal_codes(&decoded), 0),
            None => (Cow::Borrowed(&*decoded), 0),
        };
        self.text.clear();
        self.text.push_str(&visible_text);
        let position = self.next;
        self.next = match ends_line {
            true => Position::from_line(position.line + 1),
            false => Position { line: position.line, byte: position.byte + self.text.len() as u64 },
        };
        let is_red = self.text.len() < self.raw.len() && has_red_color(&self.raw);
        Ok(Some(Fragment { position, text: &self.text, ends_line, is_red, overwritten_count }))
    }

    pub fn next_line(&self) -> u64 {
        self.next.line
    }

    /// Reads the remaining bytes of a character that `MAX_FRAGMENT_BYTES` split. Returns true at the end of the input.
    fn finish_character(&mut self) -> io::Result<bool> {
        for _ in 0..3 {
            let Some(&byte) = self.source.fill_buf()?.first().filter(|byte| **byte & 0xc0 == 0x80) else { break };
            self.raw.push(byte);
            self.source.consume(1);
        }
        Ok(self.source.fill_buf()?.is_empty())
    }

    /// Advances to the start of `line` without decoding the skipped bytes.
    pub fn skip_to(&mut self, line: u64) -> io::Result<()> {
        while self.next.line < line {
            let buffer = self.source.fill_buf()?;
            let length = match memchr(b'\n', buffer) {
                Some(end) => {
                    self.next = Position::from_line(self.next.line + 1);
                    end + 1
                }
                None if buffer.is_empty() => break,
                None => buffer.len(),
            };
            self.source.consume(length);
        }
        Ok(())
    }
}

/// Counts the lines of `source`. A final line feed starts no new line.
pub fn count_lines(source: &mut (impl Read + Seek)) -> io::Result<u64> {
    source.rewind()?;
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let (mut newline_count, mut has_unterminated_line) = (0, false);
    while let buffer @ [.., last] = source.fill_buf()? {
        newline_count += memchr_iter(b'\n', buffer).count() as u64;
        has_unterminated_line = *last != b'\n';
        let length = buffer.len();
        source.consume(length);
    }
    Ok(newline_count + u64::from(has_unterminated_line))
}

fn has_red_color(raw: &[u8]) -> bool {
    memchr_iter(0x1b, raw).any(|offset| {
        let codes = raw.get(offset + 2..).unwrap_or_default();
        let end = codes.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
        codes.get(end) == Some(&b'm')
            && codes[..end].split(|byte| *byte == b';').any(|code| matches!(code, b"31" | b"91" | b"41"))
    })
}
