//! Remembers recognized values, so that they are also redacted where no syntax identifies them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::Span;
use crate::file_sections::find_line_value;
use crate::line::Line;
use crate::scanner::{Findings, scan_text};
use crate::span_writer::SpanWriter;
use crate::values::{is_distinctive, is_generated, is_random};

/// Bounds the memory of the automaton.
const MAX_TOTAL_BYTES: usize = 256 * 1024;
const MAX_VALUE_BYTES: usize = 512;

#[derive(Default, Clone)]
pub struct KnownValues {
    values: BTreeSet<Vec<u8>>,
    total_bytes: usize,
}

impl KnownValues {
    /// Remembers the credentials in `text`. If `is_secret_source`, every generated value in it is one.
    pub fn collect(&mut self, text: &str, is_secret_source: bool) {
        let text = text.as_bytes();
        let mut findings = scan_text(text);
        if is_secret_source {
            let lines = std::iter::successors(Some(Line::from_offset(text, 0)), Line::next);
            findings.file_values.extend(lines.filter_map(|line| find_line_value(text, line.find_content())));
        }
        self.add_findings(text, &findings);
    }

    /// Returns the values of a secret file's `text` that no unrelated text is likely to contain.
    pub fn from_secret_file(text: &str) -> Self {
        let mut known = Self::default();
        known.collect(text, true);
        known.values.retain(|value| is_random(value));
        known
    }

    /// Returns `text` with its own secrets and the remembered values replaced.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let bytes = text.as_bytes();
        let findings = scan_text(bytes);
        let mut known = self.clone();
        known.add_findings(bytes, &findings);
        let mut writer = SpanWriter::default();
        writer.add_spans(0, findings, known.build_matcher().find_values(bytes, &(0..bytes.len())));
        if writer.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut output = Vec::with_capacity(bytes.len());
        writer.write_until(bytes, 0, bytes.len(), &mut output).expect("writing to a Vec cannot fail");
        Cow::Owned(String::from_utf8_lossy(&output).into_owned())
    }

    pub(crate) fn add_findings(&mut self, text: &[u8], findings: &Findings) {
        // A word in a program is more likely to be a test value that is also an identifier.
        let credentials = findings.credentials.iter().filter(|span| {
            let context = Line { text, start: span.start, end: span.start, next_start: span.start };
            is_generated(&text[(*span).clone()]) || !context.is_source_code(span.start)
        });
        // A secret file also holds host names, regions and versions.
        let file_values = findings.file_values.iter().filter(|span| {
            let value = &text[(*span).clone()];
            is_random(value)
                || value.len() >= 12 && is_generated(value) && !value.iter().any(|byte| b". ".contains(byte))
        });
        for value in credentials.chain(file_values).map(|span| &text[span.clone()]) {
            let fits = value.len() <= MAX_VALUE_BYTES && self.total_bytes < MAX_TOTAL_BYTES;
            if fits && !self.values.contains(value) && is_distinctive(value) {
                self.total_bytes += value.len();
                self.values.insert(value.to_vec());
            }
        }
    }

    pub(crate) fn build_matcher(&self) -> ValueMatcher {
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.values);
        ValueMatcher((!self.values.is_empty()).then(|| build().expect("MAX_TOTAL_BYTES bounds the automaton")))
    }
}

pub(crate) struct ValueMatcher(Option<AhoCorasick>);

impl ValueMatcher {
    /// Returns the known values that start in `part` of `text`.
    pub(crate) fn find_values(&self, text: &[u8], part: &Span) -> Vec<Span> {
        let haystack = &text[part.start..text.len().min(part.end + MAX_VALUE_BYTES)];
        let matches = self.0.iter().flat_map(|automaton| automaton.find_iter(haystack));
        let spans = matches.map(|found| part.start + found.start()..part.start + found.end());
        spans.filter(|span| span.start < part.end).collect()
    }
}
