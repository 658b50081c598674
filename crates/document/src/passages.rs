//! Splits a document into passages, the units that are selected or omitted.

use std::ops::Range;

use crate::content_type::ContentType;
use crate::document::Document;
use crate::outline::{MAX_UNSPLIT_DEFINITION_BYTES, Outline};

pub struct Passage {
    pub pieces: Range<usize>,
    /// The index of the section that equals the passage, or else of the innermost enclosing section.
    pub section: Option<usize>,
}

/// Size limits that depend on the content type.
struct PassageSizeLimits {
    /// A section up to this size is one passage, even if it has subsections.
    max_section_bytes: usize,
    /// A section without subsections up to this size is one passage.
    max_leaf_bytes: usize,
    /// Other text is split at blank lines, and at this size.
    max_paragraph_bytes: usize,
}

impl PassageSizeLimits {
    fn for_content_type(content_type: ContentType) -> PassageSizeLimits {
        let (max_section_bytes, max_leaf_bytes, max_paragraph_bytes) = match content_type {
            ContentType::Source(_) => (500, MAX_UNSPLIT_DEFINITION_BYTES, 1200),
            ContentType::Prose => (0, 1200, 700),
            ContentType::Diff => (0, 2500, 900),
            ContentType::Json | ContentType::Config => (400, 400, 0),
            ContentType::Log | ContentType::Search | ContentType::Listing | ContentType::Table => (0, 0, 0),
        };
        PassageSizeLimits { max_section_bytes, max_leaf_bytes, max_paragraph_bytes }
    }
}

/// Returns passages such that every non-blank piece is in exactly one.
pub fn split_passages(document: &Document, outline: &Outline, content_type: ContentType) -> Vec<Passage> {
    let limits = PassageSizeLimits::for_content_type(content_type);
    let count_bytes = |pieces: &Range<usize>| document.slice_text(pieces.clone()).len();
    let is_single_passage = |index: &usize| {
        let pieces = &outline.sections[*index].pieces;
        // One record of a JSON stream.
        let is_record = document.line_number(pieces.start) == document.line_number(pieces.end - 1)
            && outline.sections[*index].parent.is_none();
        count_bytes(pieces)
            <= if is_record {
                8000
            } else if outline.is_leaf(*index) {
                limits.max_leaf_bytes
            } else {
                limits.max_section_bytes
            }
    };
    let mut passages = Vec::new();
    let mut start = 0;
    while start < document.len() {
        let unsplit_section = outline
            .iter_ancestors(start)
            .filter(|index| outline.sections[*index].pieces.start == start)
            .filter(is_single_passage)
            .last();
        let section = unsplit_section.or(outline.iter_ancestors(start).next());
        let mut end = unsplit_section.map_or(start + 1, |index| outline.sections[index].pieces.end);
        let continues_paragraph = |end: usize| {
            !document.is_blank(end)
                && outline.iter_ancestors(end).next() == section
                && count_bytes(&(start..end)) < limits.max_paragraph_bytes
        };
        if unsplit_section.is_some() || !document.is_blank(start) {
            while unsplit_section.is_none() && end < document.len() && continues_paragraph(end) {
                end += 1;
            }
            let last = (start..end).rfind(|index| !document.is_blank(*index)).unwrap_or(start);
            passages.push(Passage { pieces: start..last + 1, section });
        }
        start = end;
    }
    passages
}
