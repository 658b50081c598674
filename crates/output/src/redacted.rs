//! The only form in which a text reaches the store.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use serde_json::Value;
use tempfile::SpooledTempFile;
use thresh_secrets::{KnownValues, StreamRedactor, redact};

use crate::Source;

/// A longer redacted copy goes to an unlinked temporary file.
const MAX_MEMORY_BYTES: usize = 1 << 20;
pub(crate) const REDACTION_NOTICE: &str = "[Secrets in this output are redacted]";

/// Reads as its source does, with each secret replaced by a mark. Line numbers are unchanged.
pub struct RedactedSource<'a> {
    pub(crate) original: &'a mut dyn Source,
    /// `None` if `original` has no secret.
    copy: Option<SpooledTempFile>,
    /// Bytes that are appended to `original` after the scan are never read.
    scanned_bytes: u64,
}

impl<'a> RedactedSource<'a> {
    pub fn new(original: &'a mut dyn Source) -> io::Result<Self> {
        Self::with_known_values(original, KnownValues::default())
    }

    /// Also redacts the `known` values, which need no key in `original`.
    pub(crate) fn with_known_values(original: &'a mut dyn Source, known: KnownValues) -> io::Result<Self> {
        original.rewind()?;
        let redactor = StreamRedactor::scan(original, known)?;
        let mut copy = redactor.has_secrets().then(|| SpooledTempFile::new(MAX_MEMORY_BYTES));
        if let Some(copy) = &mut copy {
            original.rewind()?;
            let mut writer = BufWriter::new(copy);
            redactor.write_redacted(original, &mut writer)?;
            writer.flush()?;
        }
        let mut source = Self { original, copy, scanned_bytes: redactor.byte_count() };
        source.rewind()?;
        Ok(source)
    }

    /// The line that goes above an excerpt, if something is redacted.
    pub fn notice(&self) -> Option<String> {
        self.copy.as_ref().map(|_| REDACTION_NOTICE.to_owned())
    }
}

impl Read for RedactedSource<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(copy) = &mut self.copy {
            return copy.read(buffer);
        }
        let remaining_bytes = self.scanned_bytes.saturating_sub(self.original.stream_position()?);
        (&mut *self.original).take(remaining_bytes).read(buffer)
    }
}

impl Seek for RedactedSource<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        match (&mut self.copy, position) {
            (Some(copy), _) => copy.seek(position),
            (None, SeekFrom::End(offset)) => {
                self.original.seek(SeekFrom::Start(self.scanned_bytes.saturating_add_signed(offset)))
            }
            (None, _) => self.original.seek(position),
        }
    }
}

/// Redacts every string in `value`, so that a new metadata field needs no code here.
pub(crate) fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
