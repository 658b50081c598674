//! A copy of a text without terminal colors or string escapes, whose offsets map back to the original.

use crate::Span;
use crate::line::count_leading;

pub(crate) const ESCAPE: u8 = 0x1b;

#[derive(Default)]
pub(crate) struct Decoded {
    pub text: Vec<u8>,
    /// The decoded and the original offset after each replaced sequence.
    anchors: Vec<(usize, usize)>,
    /// Sequences are deleted, so one that follows a span is not part of it.
    is_deleting: bool,
}

impl Decoded {
    /// Removes CSI sequences.
    pub(crate) fn strip_colors(original: &[u8]) -> Self {
        let decoded = Self::decode(original, [ESCAPE; 2], |rest| match rest {
            [_, b'[', parameters @ ..] => {
                let length = count_leading(parameters, |byte| (0x20..0x40).contains(&byte));
                (None, 2 + length + usize::from(parameters.get(length).is_some_and(u8::is_ascii_alphabetic)))
            }
            _ => (None, 1),
        });
        Self { is_deleting: true, ..decoded }
    }

    /// Removes one level of backslash escapes, and puts each string literal on lines of its own.
    pub(crate) fn unescape_strings(original: &[u8]) -> Self {
        Self::decode(original, *b"\\\"", |rest| match rest {
            [b'"', ..] => (Some(b'\n'), 1),
            [_, b'n', ..] => (Some(b'\n'), 2),
            [_, b'r', ..] => (Some(b'\r'), 2),
            [_, b't', ..] => (Some(b'\t'), 2),
            [_, byte @ (b'"' | b'\\' | b'/' | b'\''), ..] => (Some(*byte), 2),
            [_, b'u', b'0', b'0', high @ b'0'..=b'7', low, ..] if let Some(low) = char::from(*low).to_digit(16) => {
                (Some((high - b'0') * 16 + low as u8), 6)
            }
            _ => (Some(b'\\'), 1),
        })
    }

    /// `replace` gets the text from one of `markers`, and returns the replacement and the length that it replaces.
    fn decode(original: &[u8], markers: [u8; 2], replace: impl Fn(&[u8]) -> (Option<u8>, usize)) -> Self {
        let (mut decoded, mut offset) = (Self::default(), 0);
        while let Some(length) = memchr::memchr2(markers[0], markers[1], &original[offset..]) {
            let (replacement, replaced_length) = replace(&original[offset + length..]);
            decoded.text.extend_from_slice(&original[offset..offset + length]);
            decoded.text.extend(replacement);
            offset += length + replaced_length;
            decoded.anchors.push((decoded.text.len(), offset));
        }
        decoded.text.extend_from_slice(&original[offset..]);
        decoded
    }

    pub(crate) fn map_to_decoded(&self, offset: usize) -> usize {
        let index = self.anchors.partition_point(|(_, original)| *original <= offset);
        let (decoded, original) = self.anchors[..index].last().copied().unwrap_or_default();
        (decoded + offset - original).min(self.anchors.get(index).map_or(self.text.len(), |(next, _)| *next))
    }

    pub(crate) fn map_to_original(&self, span: &Span) -> Span {
        let map_offset = |offset: usize, anchor_count: usize| {
            let (decoded, original) = self.anchors[..anchor_count].last().copied().unwrap_or_default();
            original + offset - decoded
        };
        let count_anchors = |offset| self.anchors.partition_point(|(decoded, _)| *decoded <= offset);
        let end_anchor_count = count_anchors(span.end - usize::from(self.is_deleting));
        map_offset(span.start, count_anchors(span.start))..map_offset(span.end, end_anchor_count)
    }
}
