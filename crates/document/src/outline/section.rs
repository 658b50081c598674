//! One node of an outline.

use std::ops::Range;

/// A longer definition is split into inner definitions or paragraphs.
pub(crate) const MAX_UNSPLIT_DEFINITION_BYTES: usize = 6000;

pub struct Section {
    pub pieces: Range<usize>,
    /// The pieces that are selected together with any piece of the section.
    pub heading: Range<usize>,
    pub name: String,
    /// True if a note names the section when it is omitted.
    pub is_listed: bool,
    pub parent: Option<usize>,
}

impl Section {
    pub(super) fn new(pieces: Range<usize>, heading: usize, name: &str) -> Section {
        let name: String = name.trim().chars().take(200).collect();
        Section { pieces, heading: heading..heading + 1, is_listed: !name.is_empty(), name, parent: None }
    }
}
