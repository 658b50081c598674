//! Redacts a text of any size in bounded memory.

use std::io::{self, Read, Write};

use crate::Span;
use crate::known_values::KnownValues;
use crate::scanner::{Findings, Scanner};
use crate::span_writer::SpanWriter;

const CHUNK_BYTES: usize = 4 << 20;
/// How far a rule can look from its keyword, in either direction. A Kubernetes Secret holds at most 1 MiB.
const CONTEXT_BYTES: usize = 3 << 19;

/// Redacts in two passes, because a value can occur before the line that identifies it.
pub struct StreamRedactor {
    known: KnownValues,
    has_secrets: bool,
    byte_count: u64,
    chunk_bytes: usize,
    context_bytes: usize,
}

impl StreamRedactor {
    /// Reads `source` to its end and finds its secrets, including the `known` ones.
    pub fn scan(source: &mut dyn Read, known: KnownValues) -> io::Result<Self> {
        Self::scan_in_chunks(source, known, CHUNK_BYTES, CONTEXT_BYTES)
    }

    /// As [`Self::scan`], with other buffer sizes, for tests of chunk boundaries.
    #[doc(hidden)]
    pub fn scan_in_chunks(
        source: &mut dyn Read,
        mut known: KnownValues,
        chunk_bytes: usize,
        context_bytes: usize,
    ) -> io::Result<Self> {
        let (matcher, mut has_secrets) = (known.build_matcher(), false);
        let byte_count = scan_windows(source, chunk_bytes, context_bytes, |window, findings| {
            has_secrets |= !findings.is_empty() || !matcher.find_values(window.text, &window.part).is_empty();
            known.add_findings(window.text, &findings);
            Ok(())
        })?;
        Ok(Self { known, has_secrets, byte_count, chunk_bytes, context_bytes })
    }

    pub fn has_secrets(&self) -> bool {
        self.has_secrets
    }

    /// The length of the scanned text.
    pub fn byte_count(&self) -> u64 {
        self.byte_count
    }

    /// Writes the redacted text to `output`. `source` must yield the scanned text again.
    pub fn write_redacted(&self, source: &mut dyn Read, output: &mut dyn Write) -> io::Result<()> {
        let (matcher, mut writer) = (self.known.build_matcher(), SpanWriter::default());
        let source = &mut source.take(self.byte_count);
        scan_windows(source, self.chunk_bytes, self.context_bytes, |window, findings| {
            writer.add_spans(window.offset, findings, matcher.find_values(window.text, &window.part));
            // A keyword of the next part can still identify a value in the context before it.
            let is_last = window.part.end == window.text.len();
            let end = window.part.end.saturating_sub(if is_last { 0 } else { self.context_bytes });
            writer.write_until(window.text, window.offset, window.offset + end, output)
        })?;
        Ok(())
    }
}

struct Window<'a> {
    text: &'a [u8],
    /// The offset of `text` in the stream.
    offset: usize,
    part: Span,
}

/// Scans consecutive parts of `source`, each with its context. Returns the length of `source`.
fn scan_windows(
    source: &mut dyn Read,
    chunk_bytes: usize,
    context_bytes: usize,
    mut visit: impl FnMut(Window, Findings) -> io::Result<()>,
) -> io::Result<u64> {
    let (mut scanner, mut buffer, mut offset, mut start) = (Scanner::default(), Vec::new(), 0, 0);
    loop {
        let capacity = start + chunk_bytes + context_bytes;
        source.take((capacity - buffer.len()) as u64).read_to_end(&mut buffer)?;
        let is_last = buffer.len() < capacity;
        let part = start..if is_last { buffer.len() } else { start + chunk_bytes };
        visit(Window { text: &buffer, offset, part: part.clone() }, scanner.scan(&buffer, part.clone()))?;
        if is_last {
            return Ok((offset + buffer.len()) as u64);
        }
        let dropped_count = part.end.saturating_sub(context_bytes);
        buffer.drain(..dropped_count);
        (offset, start) = (offset + dropped_count, part.end - dropped_count);
    }
}
