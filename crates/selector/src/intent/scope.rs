//! Estimates from its wording how much of a text an intent requires.

use std::ops::Range;

use super::vocabulary::Cue;
use super::{Intent, Role};

/// An explicit phrase requests the full text only if the log odds of the breadth classifier exceed this.
const EXPLICIT_THRESHOLD: f32 = -1.0;

impl Intent {
    /// Returns true if the intent explicitly requests the full text: "the whole file", "line by line".
    pub(crate) fn requires_full_text(&self) -> bool {
        let is_bare = self.has_cue(Cue::Quantifier)
            && self.terms.len() <= 1
            && self.terms.iter().all(|term| term.role == Role::Generic);
        if self.starts_with_all || is_bare {
            return true;
        }
        let applies_to_text =
            self.has_cue(Cue::Everything) && (self.has_cue(Cue::Text) || self.has_cue(Cue::TextReference));
        let is_explicit =
            applies_to_text || self.has_text_object(Cue::Quantifier) || self.has_text_object(Cue::FullTextTask);
        !self.is_question()
            && is_explicit
            && (self.has_cue(Cue::TextReference) || self.breadth.is_none_or(|odds| odds > EXPLICIT_THRESHOLD))
    }

    /// Returns true if the intent requests all of something, either the text or one section.
    pub(crate) fn has_universal_cue(&self) -> bool {
        !self.is_question()
            && (self.has_cue(Cue::Everything)
                || self.has_text_object(Cue::Quantifier)
                || self.has_text_object(Cue::FullTextTask))
    }

    /// Returns true if the intent names a task that requires the full text, such as a review or a port.
    pub(crate) fn is_full_text_task(&self) -> bool {
        let precedes_detail =
            |range: &Range<usize>| !self.find_cue_ranges(Cue::Detail).any(|detail| detail.start < range.start);
        let is_comprehension_task = !self.has_cue(Cue::Detail) && self.has_text_object(Cue::Comprehension);
        self.has_universal_cue()
            || (!self.is_question()
                && (self.find_cue_ranges(Cue::FullTextTask).any(precedes_detail) || is_comprehension_task))
    }

    /// Returns true if a word for the text follows `cue` and is not narrowed, as it is in "all error lines" or "the
    /// lines that".
    fn has_text_object(&self, cue: Cue) -> bool {
        let follows = |first: &Range<usize>, second: &Range<usize>, max_distance: usize| {
            first.end <= second.start && self.phrase.count_words_between(first.end, second.start) <= max_distance
        };
        let is_narrowed = |text: &Range<usize>| {
            self.find_cue_ranges(Cue::Failure).any(|failure| follows(failure, text, 0))
                || self.find_cue_ranges(Cue::Narrowing).any(|narrowing| follows(text, narrowing, 0))
        };
        self.find_cue_ranges(Cue::Text)
            .any(|text| !is_narrowed(text) && self.find_cue_ranges(cue).any(|range| follows(range, text, 1)))
    }
}
