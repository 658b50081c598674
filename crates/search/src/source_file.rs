//! A file that an answer may show: redacted, split into lines, and parsed on request.

use std::hash::BuildHasher;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rustc_hash::FxBuildHasher;
use thresh_document::{ContentType, Document, Origin, Outline};
use thresh_output::{Request, apply_policy};
use thresh_text::tokens::estimate_tokens;

use crate::tree::{Tree, TreeFile};

/// A longer comment before a definition that exceeds its budget is omitted.
const MAX_COMMENT_LINES: usize = 12;

pub(crate) struct SourceFile<'t> {
    pub path: &'t str,
    pub absolute_path: PathBuf,
    pub text: String,
    /// Identifies this version of the file.
    pub hash: u64,
    pub redaction_notice: Option<String>,
    /// The offset of each line, then the length of `text`.
    line_starts: Vec<usize>,
}

pub(crate) struct ParsedFile {
    pub document: Document,
    pub outline: Outline,
    pub content_type: ContentType,
}

impl<'t> SourceFile<'t> {
    /// Returns `None` if `file` cannot be read or the output policy forbids an excerpt of it.
    pub(crate) fn load(tree: &Tree, file: &'t TreeFile) -> Option<Self> {
        let (mut buffer, mut bytes, absolute_path) = (Vec::new(), Vec::new(), tree.resolve_path(file));
        let mut original = Cursor::new(tree.read_file(file, &mut buffer)?);
        let request = Request { path: absolute_path.to_str(), origin: Origin::File, ..Request::default() };
        let mut redacted = apply_policy(&mut original, &request, Path::new("")).ok()??;
        redacted.read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let line_ends = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let line_starts = [0].into_iter().chain(line_ends).collect();
        let (hash, redaction_notice) = (FxBuildHasher.hash_one(&text), redacted.notice());
        Some(Self { path: &file.path, absolute_path, text, hash, redaction_notice, line_starts })
    }

    pub(crate) fn line_count(&self) -> usize {
        self.line_starts.len() - 1
    }

    /// `lines` is 0-based, as are all line ranges in this crate.
    pub(crate) fn slice_lines(&self, lines: Range<usize>) -> &str {
        &self.text[self.line_starts[lines.start]..self.line_starts[lines.end]]
    }

    pub(crate) fn count_tokens(&self, lines: Range<usize>) -> usize {
        estimate_tokens(self.slice_lines(lines))
    }

    /// Returns the longest prefix of `lines` that has at most `max_tokens`. It may be empty.
    pub(crate) fn truncate_lines(&self, lines: Range<usize>, max_tokens: usize) -> Range<usize> {
        let mut token_count = 0;
        let fitting_lines = lines.clone().take_while(|line| {
            token_count += self.count_tokens(*line..line + 1);
            token_count <= max_tokens
        });
        lines.start..lines.start + fitting_lines.count()
    }

    /// Without `uses_grammar`, the outline comes from indentation, which is about 100 times faster.
    pub(crate) fn parse(&self, uses_grammar: bool) -> Option<ParsedFile> {
        let document = Document::load(&mut Cursor::new(&self.text), Origin::File.into()).ok()?;
        let content_type = match ContentType::detect(&document, Some(self.path)) {
            Some(ContentType::Source(language)) => ContentType::Source(language.filter(|_| uses_grammar)),
            Some(ContentType::Log) | None => ContentType::Prose,
            Some(content_type) => content_type,
        };
        Some(ParsedFile { outline: Outline::new(&document, content_type), document, content_type })
    }

    /// Returns the lines of the definition whose name is on `line`, and the part of them that fits in `max_tokens`.
    pub(crate) fn find_definition(&self, parsed: &ParsedFile, line: usize, max_tokens: usize) -> [Range<usize>; 2] {
        let section =
            parsed.outline.sections.iter().find(|section| parsed.find_lines(&section.heading).contains(&line));
        let lines = section.map_or(line..line + 1, |section| parsed.find_lines(&section.pieces));
        let lines = lines.start.min(self.line_count())..lines.end.min(self.line_count());
        let omits_comment = line > lines.start + MAX_COMMENT_LINES && self.count_tokens(lines.clone()) > max_tokens;
        let start = if omits_comment { line } else { lines.start };
        [lines.clone(), self.truncate_lines(start..lines.end, max_tokens)]
    }
}

impl ParsedFile {
    /// Returns the lines that contain `pieces`, which must not be empty.
    pub(crate) fn find_lines(&self, pieces: &Range<usize>) -> Range<usize> {
        self.document.line_number(pieces.start) as usize - 1..self.document.line_number(pieces.end - 1) as usize
    }
}
