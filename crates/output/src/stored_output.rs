//! A stored output, opened for expansion.

mod metadata;
mod staleness;

use std::io::Cursor;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
pub use metadata::OutputMetadata;
use staleness::{compare_lines, format_staleness_notice, get_file_status, list_hit_statuses};
use thresh_document::{LineNumbering, Origin, Position, ReadOptions, Source};
use thresh_selector::OutputHints;

use crate::baseline::SizeLimits;
use crate::blob_store::Blob;
use crate::excerpt::Excerpt;
use crate::paging::{read_lines, read_page};
use crate::pattern_search::search_lines;
use crate::request::Request;
use crate::selection::curate;

pub enum ExpandRequest<'a> {
    Lines(&'a str),
    /// A regular expression, and the lines to search if not all.
    Pattern(&'a str, Option<&'a str>),
    Intent(&'a str),
    Page(Position),
}

impl<'a> ExpandRequest<'a> {
    /// A blank `lines`, `pattern` or `intent` counts as absent, because models send empty strings for omitted arguments.
    pub fn new(
        lines: Option<&'a str>,
        pattern: Option<&'a str>,
        intent: Option<&'a str>,
        page_start: Position,
    ) -> Self {
        let filter_blank = |text: Option<&'a str>| text.filter(|text| !text.trim().is_empty());
        filter_blank(pattern)
            .map(|pattern| Self::Pattern(pattern, filter_blank(lines)))
            .or(filter_blank(lines).map(Self::Lines))
            .or(filter_blank(intent).map(Self::Intent))
            .unwrap_or(Self::Page(page_start))
    }
}

pub struct StoredOutput {
    source: Box<dyn Source>,
    pub metadata: OutputMetadata,
    /// The file in the store, if the output is in the store.
    pub path: Option<PathBuf>,
    hints: OutputHints,
    limits: SizeLimits,
    created_at: Option<SystemTime>,
    /// The text is unmodified lines of the only source file, so the two can be compared.
    is_verbatim: bool,
}

impl StoredOutput {
    pub(crate) fn from_blob(
        Blob { file, path, mut metadata }: Blob<OutputMetadata>,
        limits: SizeLimits,
    ) -> Result<Self> {
        metadata.check_format_version()?;
        if metadata.files.is_empty() && metadata.tool.as_deref() == Some("read") {
            // `thresh read` formerly stored only `path`, which may be relative to an unknown directory.
            let path = metadata.path.as_ref().map(PathBuf::from);
            metadata.files.extend(path.filter(|path| path.is_absolute() || path.is_file()));
        }
        let created_at = file.metadata()?.modified().ok();
        // A notice means that the text was redacted.
        let is_verbatim = metadata.origin() == Origin::File && metadata.notice.is_none();
        let hints = metadata.derive_hints();
        Ok(Self { source: Box::new(file), metadata, path: Some(path), hints, limits, created_at, is_verbatim })
    }

    /// Wraps a `text` that is stored outside the store and was produced at `created_at`.
    pub fn from_text(
        text: String,
        metadata: OutputMetadata,
        numbering: LineNumbering,
        created_at: Option<SystemTime>,
        is_verbatim: bool,
        limits: SizeLimits,
    ) -> Self {
        let hints = OutputHints { numbering, ..OutputHints::default() };
        Self { source: Box::new(Cursor::new(text)), metadata, path: None, hints, limits, created_at, is_verbatim }
    }

    /// Renders `excerpt` below the output's notice and, if a source file has changed, a notice of that.
    pub fn render(&mut self, excerpt: &Excerpt, id: &str) -> String {
        let text = self.metadata.prepend_notice(excerpt.render(id));
        match self.detect_stale_files(&text) {
            Some(notice) => format!("{notice}\n{text}"),
            None => text,
        }
    }

    pub fn expand(&mut self, expand_request: &ExpandRequest) -> Result<Excerpt> {
        let Self { source, metadata, hints, limits, .. } = self;
        let options = ReadOptions::new(metadata.origin(), hints.numbering);
        Ok(match *expand_request {
            ExpandRequest::Lines(lines) => read_lines(source, options, lines, *limits)?,
            ExpandRequest::Pattern(pattern, lines) => search_lines(source, options, pattern, lines, *limits)?,
            ExpandRequest::Page(start) => read_page(source, options, start, *limits)?,
            ExpandRequest::Intent(intent) => {
                let request = Request {
                    intent,
                    path: metadata.path.as_deref(),
                    hints: Some(hints),
                    exit_code: metadata.exit_code,
                    origin: metadata.origin(),
                    // Tool output falls back to Pi's own result. A web page or a transcript has no such fallback.
                    force_selection: metadata.tool.is_none(),
                    ..Request::default()
                };
                match curate(source, &request, *limits)?.excerpt() {
                    Some(excerpt) => excerpt.clone(),
                    None => read_page(source, options, Position::START, *limits)?,
                }
            }
        })
    }

    fn detect_stale_files(&mut self, shown_text: &str) -> Option<String> {
        let Self { source, metadata, hints, created_at, is_verbatim, .. } = self;
        let mut get_status = |file: &PathBuf| {
            get_file_status(file, metadata.fingerprints.get(file).map(String::as_str), *created_at, || {
                source.rewind().ok().filter(|()| *is_verbatim)?;
                compare_lines(&mut *source, file, hints.numbering.first_line())
            })
        };
        let mut statuses: Vec<_> = metadata.files.iter().map(|file| (file.clone(), get_status(file))).collect();
        let hit_statuses =
            metadata.search_root.iter().flat_map(|root| list_hit_statuses(shown_text, root, *created_at));
        statuses.extend(hit_statuses.filter(|(file, _)| !metadata.files.contains(file)));
        format_staleness_notice(&statuses)
    }
}
