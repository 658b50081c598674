//! Elides base64 and hexadecimal data, which costs many tokens and tells a model nothing.

use std::ops::Range;

use thresh_document::{Document, Fragment};

/// A shorter run inside a line may be a hash, a key or an identifier.
const MIN_INLINE_BYTES: usize = 200;
/// The minimum width and height of data that is wrapped over several pieces, as in a PEM file.
const MIN_WRAPPED_BYTES: usize = 60;
const MIN_WRAPPED_PIECES: usize = 4;
/// An intent that contains one of these asks for the data itself.
const DATA_WORDS: [&str; 9] =
    ["base64", "blob", "encoded", "hex", "jwt", "token", "signature", "certificate", "public key"];

pub(super) struct BlobElider<'a> {
    document: &'a Document,
    is_enabled: bool,
    /// The first line and the size of the blob that continues in the next piece.
    pending: Option<(u64, usize)>,
}

impl<'a> BlobElider<'a> {
    pub(super) fn new(document: &'a Document, intent: &str) -> Self {
        let intent = intent.to_lowercase();
        Self { document, is_enabled: !DATA_WORDS.iter().any(|word| intent.contains(word)), pending: None }
    }

    /// Returns the text of `piece` before its blob, a note if the blob ends here, and the text after the blob.
    pub(super) fn split_piece(
        &mut self,
        piece: usize,
        is_next_selected: bool,
    ) -> (Option<Fragment<'a>>, Option<String>, Option<Fragment<'a>>) {
        let fragment = self.document.piece(piece);
        let Some(blob) = self.find_blob(piece) else { return (Some(fragment), None, None) };
        let slice = |range: Range<usize>| {
            fragment.text[range.clone()].contains(char::is_alphanumeric).then(|| fragment.slice(range.start, range.end))
        };
        let after = slice(blob.end..fragment.text.len());
        let (first_line, byte_count) = self.pending.take().unwrap_or((fragment.position.line, 0));
        let byte_count = byte_count + blob.len();
        let starts_with_blob = |next: usize| {
            self.find_blob(next)
                .is_some_and(|blob| !self.document.text(next)[..blob.start].contains(char::is_alphanumeric))
        };
        if after.is_none() && is_next_selected && starts_with_blob(piece + 1) {
            self.pending = Some((first_line, byte_count));
            return (slice(0..blob.start), None, None);
        }
        let note = format!("not shown: {byte_count} bytes of encoded data, at {first_line}-{}", fragment.position.line);
        (slice(0..blob.start), Some(note), after)
    }

    fn find_blob(&self, piece: usize) -> Option<Range<usize>> {
        let run = self.is_enabled.then(|| find_encoded_run(self.document.text(piece))).flatten()?;
        let is_wrapped = |index: &usize| {
            let text = self.document.text(*index).trim();
            // A column of hexadecimal lines is a list of hashes.
            find_encoded_run(text).is_some_and(|run| run.len() + 6 >= text.len() && !is_hexadecimal(&text[run]))
        };
        let count_wrapped = || {
            (0..piece).rev().take(MIN_WRAPPED_PIECES).take_while(is_wrapped).count()
                + (piece..self.document.len()).take(MIN_WRAPPED_PIECES).take_while(is_wrapped).count()
        };
        (run.len() >= MIN_INLINE_BYTES || is_wrapped(&piece) && count_wrapped() >= MIN_WRAPPED_PIECES).then_some(run)
    }
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns the byte range of the longest run of `text` that looks like base64 or hexadecimal data.
fn find_encoded_run(text: &str) -> Option<Range<usize>> {
    let is_symbol = |character: char| character.is_ascii_alphanumeric() || "+/=_-".contains(character);
    let run = text.split(|character| !is_symbol(character)).max_by_key(|run| run.len())?;
    let count = |predicate: fn(&u8) -> bool| run.bytes().filter(predicate).count();
    let (digit_count, uppercase_count) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    // Paths and identifiers have few capitals, or no lowercase letters.
    let is_base64 = digit_count > 0 && uppercase_count * 5 > run.len() && count(u8::is_ascii_lowercase) * 8 > run.len();
    let is_hex = is_hexadecimal(run) && digit_count > 0 && digit_count < run.len();
    let start = (run.len() >= MIN_WRAPPED_BYTES && (is_base64 || is_hex)).then(|| text.find(run)).flatten()?;
    Some(start..start + run.len())
}
