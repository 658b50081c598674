//! Finds the sections that an intent names.

use std::ops::Range;

use thresh_document::words::{contains_identifier, is_identifier_character};
use thresh_document::{ContentType, Document, Outline, Section};

use crate::intent::Intent;

/// A definition that the intent names is selected in full up to this size.
const MAX_NAMED_SECTION_BYTES: usize = 16_000;

/// Returns `send` for `res.send` or `Response::send`.
pub(crate) fn strip_qualifier(name: &str) -> &str {
    name.rsplit(['.', ':']).next().unwrap_or(name)
}

/// Returns true if `title` is `name` or, in prose, a signature of `name`.
fn title_matches_name(title: &str, name: &str, content_type: ContentType) -> bool {
    let signature = title
        .split(['(', '<', ']', '\\'])
        .next()
        .filter(|start| content_type == ContentType::Prose && start.len() < title.len());
    strip_qualifier(title) == name
        || signature.and_then(|start| start.rsplit(|c| !is_identifier_character(c)).next()) == Some(name)
}

pub(crate) fn find_named_sections(
    document: &Document,
    outline: &Outline,
    content_type: ContentType,
    intent: &Intent,
) -> Vec<Range<usize>> {
    if matches!(content_type, ContentType::Diff | ContentType::Search) {
        return find_named_file_sections(outline, intent);
    }
    let mut named = Vec::new();
    for name in &intent.names {
        let sections = &outline.sections;
        let mut found: Vec<_> = sections
            .iter()
            .filter(|section| title_matches_name(&section.name, strip_qualifier(name), content_type))
            .collect();
        // `Visitor.__init__` must not match the `__init__` of other classes.
        let is_qualified = |section: &&Section| {
            section.name == *name
                || section.parent.is_some_and(|parent| contains_identifier(name, &sections[parent].name))
        };
        if found.iter().any(is_qualified) {
            found.retain(is_qualified);
        }
        let is_within_limit =
            |pieces: &Range<usize>| document.slice_text(pieces.clone()).len() <= MAX_NAMED_SECTION_BYTES;
        named.extend(found.iter().map(|section| section.pieces.clone()).filter(is_within_limit));
    }
    named
}

/// Returns each hunk of the named files separately, so that a file that exceeds the budget is selected in part.
fn find_named_file_sections(outline: &Outline, intent: &Intent) -> Vec<Range<usize>> {
    let is_named = |path: &str| {
        let path = path.to_lowercase();
        let mut literals = intent.terms.iter().filter(|term| term.is_literal);
        literals.any(|term| {
            path.strip_suffix(&term.word).is_some_and(|directory| directory.is_empty() || directory.ends_with('/'))
        })
    };
    let sections = &outline.sections;
    let is_requested = |index: &usize| {
        outline.is_leaf(*index)
            && outline.iter_ancestors(sections[*index].pieces.start).any(|ancestor| is_named(&sections[ancestor].name))
    };
    (0..sections.len()).filter(is_requested).map(|index| sections[index].pieces.clone()).collect()
}
