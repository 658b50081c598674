//! Writes a text with spans replaced by the redaction mark.

use std::io::{self, Write};

use crate::scanner::Findings;
use crate::{REDACTION_MARK, Span};

/// Copies a text and replaces spans of it. Its offsets are relative to the stream.
#[derive(Default)]
pub(crate) struct SpanWriter {
    pending: Vec<Span>,
    position: usize,
    /// The end of the last replaced span, so that overlapping spans share one mark.
    mark_end: Option<usize>,
}

impl SpanWriter {
    pub(crate) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub(crate) fn add_spans(&mut self, offset: usize, findings: Findings, known_spans: Vec<Span>) {
        let spans = [findings.credentials, findings.file_values, known_spans].into_iter().flatten();
        self.pending.extend(spans.map(|span| offset + span.start..offset + span.end));
        self.pending.sort_unstable_by_key(|span| span.start);
    }

    /// Writes the stream up to `end` from `text`, which begins at `offset`.
    pub(crate) fn write_until(
        &mut self,
        text: &[u8],
        offset: usize,
        end: usize,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let ready_count = self.pending.partition_point(|span| span.start < end);
        for span in self.pending.drain(..ready_count).filter(|span| span.end > offset) {
            let start = span.start.max(self.position);
            if span.end <= start {
                continue;
            }
            output.write_all(&text[self.position - offset..start - offset])?;
            if self.mark_end != Some(start) {
                output.write_all(REDACTION_MARK.as_bytes())?;
            }
            for byte in text[start - offset..span.end - offset].iter().filter(|byte| b"\r\n".contains(byte)) {
                output.write_all(&[*byte])?;
            }
            (self.position, self.mark_end) = (span.end, Some(span.end));
        }
        if self.position < end {
            output.write_all(&text[self.position - offset..end - offset])?;
            self.position = end;
        }
        Ok(())
    }
}
