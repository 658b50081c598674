//! The sections of a document: definitions, headings, keys, files and hunks.

mod defined_name;
mod formats;
mod indented;
mod section;
mod syntax;

pub use formats::parse_hit_path;
pub(crate) use section::MAX_UNSPLIT_DEFINITION_BYTES;
pub use section::Section;

use crate::content_type::ContentType;
use crate::document::Document;

/// Sections sorted by start index. Any two are either disjoint or nested.
pub struct Outline {
    pub sections: Vec<Section>,
    /// For each piece, the index of the innermost section that contains it.
    innermost_sections: Vec<Option<u32>>,
}

impl Outline {
    pub fn new(document: &Document, content_type: ContentType) -> Outline {
        let mut sections = match content_type {
            ContentType::Source(language) => language
                .and_then(|language| syntax::parse_definitions(document, language))
                .unwrap_or_else(|| indented::parse_definitions(document)),
            ContentType::Json => formats::parse_json(document),
            ContentType::Config => indented::parse_config(document),
            ContentType::Prose => formats::parse_headings(document),
            ContentType::Diff => formats::parse_diff(document),
            ContentType::Search => formats::parse_search_hits(document),
            ContentType::Table => formats::parse_table(document),
            ContentType::Listing => formats::parse_groups(document),
            ContentType::Log => Vec::new(),
        };
        sections.sort_by_key(|section| (section.pieces.start, usize::MAX - section.pieces.end));
        let mut innermost_sections: Vec<Option<u32>> = Vec::with_capacity(document.len());
        let (mut open, mut next) = (Vec::<usize>::new(), 0);
        for piece in document.indices() {
            while open.pop_if(|index| sections[*index].pieces.end <= piece).is_some() {}
            while sections.get(next).is_some_and(|section| section.pieces.start <= piece) {
                sections[next].parent = open.last().copied();
                if let Some(parent) = sections[next].parent {
                    sections[next].pieces.end = sections[next].pieces.end.min(sections[parent].pieces.end);
                }
                open.push(next);
                next += 1;
            }
            innermost_sections.push(open.last().map(|index| *index as u32));
        }
        Outline { sections, innermost_sections }
    }

    /// Returns the indices of the sections that contain `piece`, innermost first, up to `MAX_DEPTH`.
    pub fn iter_ancestors(&self, piece: usize) -> impl Iterator<Item = usize> {
        const MAX_DEPTH: usize = 16;
        let innermost = self.innermost_sections[piece].map(|index| index as usize);
        std::iter::successors(innermost, |index| self.sections[*index].parent).take(MAX_DEPTH)
    }

    pub fn is_leaf(&self, section: usize) -> bool {
        self.sections.get(section + 1).is_none_or(|next| next.parent != Some(section))
    }
}

#[cfg(test)]
mod tests;
