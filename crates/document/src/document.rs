//! A decoded text, indexed by piece.

use std::io::{self, Read, Seek};
use std::ops::Range;

use crate::position::Position;
use crate::reader::{Fragment, MAX_UNSPLIT_LINE_BYTES, ReadOptions, Reader};

/// Offsets are `u32`, and lossy decoding can triple the size of the input.
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;
const PIECE_BYTES: Range<usize> = 120..320;

/// The pieces of an input, in order. A piece is a line, or part of a long line. After [`Self::load_windows`], lines may
/// be missing.
#[derive(Default)]
pub struct Document {
    /// Every piece, followed by a line feed if it ends a line.
    text: String,
    pieces: Vec<Piece>,
}

struct Piece {
    position: Position,
    start: u32,
    end: u32,
    ends_line: bool,
    is_red: bool,
    overwritten_count: u32,
}

/// A region to load: from `start`, up to `last_line` or `max_bytes`, whichever comes first.
pub struct Window {
    pub start: Position,
    pub last_line: u64,
    pub max_bytes: u64,
}

impl Document {
    /// Loads all of `source`, which must be smaller than 1 GiB. Use [`Self::load_windows`] for a large input.
    pub fn load(source: &mut (impl Read + Seek), options: ReadOptions) -> io::Result<Document> {
        let byte_count = source.seek(io::SeekFrom::End(0))?;
        if byte_count >= MAX_DOCUMENT_BYTES {
            return Err(io::Error::other(format!("input of {byte_count} bytes exceeds the document limit of 1 GiB")));
        }
        let mut document = Document { text: String::with_capacity(byte_count as usize + 1), pieces: Vec::new() };
        let mut reader = Reader::new(source, options)?;
        while let Some(fragment) = reader.read_fragment()? {
            split_fragment(fragment).for_each(|piece| document.push(piece));
        }
        Ok(document)
    }

    /// Loads only the pieces inside `windows`, which must be sorted by `start`.
    pub fn load_windows(
        source: &mut (impl Read + Seek),
        options: ReadOptions,
        windows: Vec<Window>,
    ) -> io::Result<Document> {
        let mut document = Document::default();
        let mut reader = Reader::new(source, options)?;
        let mut windows = windows.into_iter().peekable();
        let (mut last_line, mut remaining_bytes) = (0, 0);
        loop {
            if remaining_bytes == 0 {
                let Some(next) = windows.peek() else { break };
                reader.skip_to(next.start.line)?;
            }
            let Some(fragment) = reader.read_fragment()? else { break };
            for piece in split_fragment(fragment) {
                while let Some(window) = windows.next_if(|window| window.start <= piece.position) {
                    (last_line, remaining_bytes) =
                        (last_line.max(window.last_line), remaining_bytes.max(window.max_bytes));
                }
                if piece.position.line > last_line {
                    remaining_bytes = 0;
                }
                if remaining_bytes > 0 {
                    remaining_bytes = remaining_bytes.saturating_sub(piece.text.len() as u64 + 1);
                    document.push(piece);
                }
            }
        }
        Ok(document)
    }

    fn push(&mut self, Fragment { position, text, ends_line, is_red, overwritten_count }: Fragment) {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.pieces.push(Piece { position, start, end: self.text.len() as u32, ends_line, is_red, overwritten_count });
        if ends_line {
            self.text.push('\n');
        }
    }

    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.len()
    }

    pub fn piece(&self, index: usize) -> Fragment<'_> {
        let Piece { position, start, end, ends_line, is_red, overwritten_count } = self.pieces[index];
        Fragment { position, text: &self.text[start as usize..end as usize], ends_line, is_red, overwritten_count }
    }

    pub fn text(&self, index: usize) -> &str {
        self.piece(index).text
    }

    pub fn iter_texts(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        self.indices().map(|index| self.text(index))
    }

    pub fn line_number(&self, index: usize) -> u64 {
        self.pieces[index].position.line
    }

    pub fn is_blank(&self, index: usize) -> bool {
        self.text(index).trim_start().is_empty()
    }

    pub fn slice_text(&self, pieces: Range<usize>) -> &str {
        let start = |index: usize| self.pieces.get(index).map_or(self.text.len(), |piece| piece.start as usize);
        &self.text[start(pieces.start)..start(pieces.end)]
    }

    /// Returns the piece indices of the line numbers `first..=last`.
    pub fn find_pieces(&self, first: u64, last: u64) -> Range<usize> {
        self.pieces.partition_point(|piece| piece.position.line < first)
            ..self.pieces.partition_point(|piece| piece.position.line <= last)
    }

    /// Returns true if the pieces are complete, consecutive lines.
    pub fn has_consecutive_lines(&self) -> bool {
        (self.pieces.first().map_or(1, |piece| piece.position.line)..)
            .zip(&self.pieces)
            .all(|(line, piece)| piece.position == Position::from_line(line) && piece.ends_line)
    }
}

/// Splits a long line into pieces, preferably after a value, a statement or a word. A short line is one piece.
pub fn split_fragment(fragment: Fragment<'_>) -> impl Iterator<Item = Fragment<'_>> {
    let text = fragment.text;
    let is_long = text.len() > MAX_UNSPLIT_LINE_BYTES || fragment.position.byte > 0;
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let mut end = text.len();
        if is_long && end - start > PIECE_BYTES.end {
            let search_start = text.ceil_char_boundary(start + PIECE_BYTES.start);
            let window = &text[search_start..text.floor_char_boundary(start + PIECE_BYTES.end)];
            let find_separator_end = |separator: &str| window.find(separator).map(|offset| offset + separator.len());
            end = search_start
                + ["\r", "},", ". ", ";", ",", " "].into_iter().find_map(find_separator_end).unwrap_or(window.len());
        }
        next = (end < text.len()).then_some(end);
        Some(fragment.slice(start, end))
    })
}

/// Returns the width of the leading whitespace of `line`. A tab counts as 4.
pub fn measure_indentation(line: &str) -> usize {
    line.bytes()
        .map_while(|byte| [(b' ', 1), (b'\t', 4)].iter().find(|(space, _)| *space == byte))
        .map(|(_, width)| width)
        .sum()
}
