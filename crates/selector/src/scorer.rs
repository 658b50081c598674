//! Scores the passages of many documents for one intent, for callers that do their own selection.

use std::ops::Range;

use thresh_document::{ContentType, Document, Outline};

use crate::features::{Analysis, Provenance};
use crate::intent::{Intent, Matcher, Role};
use crate::relevance::WEAK_TERM_WEIGHT;
use crate::tuning::Tuning;

/// A parsed intent. It is immutable, so threads can share it.
pub struct PassageScorer {
    intent: Intent,
}

/// One search term of an intent.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightedTerm {
    /// The lowercase word, or the literal.
    pub word: String,
    /// The stem of `word`. Empty for a literal.
    pub stem: String,
    /// True for an identifier, a quotation or a version, which matches verbatim.
    pub is_literal: bool,
    /// 1 for a term that identifies the subject, less for a term such as "function".
    pub weight: f32,
}

/// A definition, a section or a paragraph.
#[derive(Debug, Clone, PartialEq)]
pub struct ScoredPassage {
    /// Piece indices into the document.
    pub pieces: Range<usize>,
    /// The passage's expected share of the answer, given that the document contains the answer.
    pub probability: f32,
}

impl PassageScorer {
    pub fn new(intent: &str) -> Self {
        Self { intent: Intent::new(intent) }
    }

    pub fn list_terms(&self) -> Vec<WeightedTerm> {
        let terms = self.intent.terms.iter().map(|term| WeightedTerm {
            word: term.word.clone(),
            stem: term.stem.clone(),
            is_literal: term.is_literal,
            weight: if term.role == Role::Generic { WEAK_TERM_WEIGHT } else { 1.0 },
        });
        terms.collect()
    }

    /// Returns for each of `lines` the number of terms that it contains, not counting generic ones.
    pub fn count_matching_terms<'a>(&self, lines: impl IntoIterator<Item = &'a str>) -> Vec<u32> {
        let generic_terms = (0..).zip(&self.intent.terms).filter(|(_, term)| term.role == Role::Generic);
        let generic_mask = generic_terms.fold(0, |mask, (bit, _)| mask | 1 << bit);
        let mut matcher = Matcher::new(&self.intent);
        let count_terms = |line| matcher.match_text(line).exclude_terms(generic_mask).direct_mask().count_ones();
        lines.into_iter().map(count_terms).collect()
    }

    /// Returns the passages of `document` in descending order of probability.
    pub fn score_passages(
        &self,
        document: &Document,
        outline: &Outline,
        content_type: ContentType,
    ) -> Vec<ScoredPassage> {
        let analysis = Analysis::new(document, outline, content_type, &self.intent, Provenance::default());
        let spans = analysis.score_passages(&analysis.list_query_features(), Tuning::default()).into_iter();
        let mut passages: Vec<ScoredPassage> =
            spans.map(|span| ScoredPassage { pieces: span.pieces, probability: span.probability }).collect();
        passages.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        passages
    }
}
