//! Selects the most probable spans within a token budget.

use std::ops::Range;

use thresh_document::{Document, Outline};
use thresh_text::tokens::estimate_tokens;

/// The estimated cost of the header of each block of consecutive lines.
const HEADER_TOKENS: usize = 7;
/// Gives a cheap lower bound on the token count of a text.
const MAX_BYTES_PER_TOKEN: usize = 6;

/// Spans above this probability are added before spans with a higher score per token.
const PRIORITY_THRESHOLD: f32 = 0.06;

/// A range of pieces that is selected or omitted as a unit.
#[derive(Clone)]
pub(crate) struct ScoredSpan {
    pub pieces: Range<usize>,
    /// The expected fraction of the answer that the range contains.
    pub probability: f32,
}

/// Scales the probabilities of `spans` so that they sum to 1.
pub(crate) fn normalize_probabilities(spans: &mut [ScoredSpan]) {
    let total: f32 = spans.iter().map(|span| span.probability).sum();
    spans.iter_mut().for_each(|span| span.probability /= total.max(f32::MIN_POSITIVE));
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub max_tokens: usize,
    /// The minimum probability per token of a selected span.
    pub min_score_per_token: f32,
    /// The token cost of each line in addition to its text.
    pub tokens_per_line: usize,
}

#[derive(Clone)]
pub(crate) struct Selection {
    is_selected: Vec<bool>,
    token_count: usize,
}

impl Selection {
    pub(crate) fn new(document: &Document) -> Selection {
        Selection { is_selected: vec![false; document.len()], token_count: 0 }
    }

    pub(crate) fn contains(&self, piece: usize) -> bool {
        self.is_selected.get(piece) == Some(&true)
    }

    pub(crate) fn iter_pieces(&self) -> impl Iterator<Item = usize> {
        (0..self.is_selected.len()).filter(|piece| self.is_selected[*piece])
    }

    /// Adds `pieces` and their enclosing headings. Returns false, and adds nothing, if that exceeds
    /// `budget.max_tokens`.
    pub(crate) fn add(&mut self, document: &Document, outline: &Outline, pieces: Range<usize>, budget: Budget) -> bool {
        let headings =
            outline.iter_ancestors(pieces.start).flat_map(|section| outline.sections[section].heading.clone());
        let requested: Vec<usize> = headings.filter(|piece| !pieces.contains(piece)).chain(pieces.clone()).collect();
        let (previous_tokens, mut added) = (self.token_count, Vec::new());
        for piece in requested {
            if !self.contains(piece) && self.token_count <= budget.max_tokens {
                let neighbor_count =
                    usize::from(self.contains(piece.wrapping_sub(1))) + usize::from(self.contains(piece + 1));
                self.token_count +=
                    estimate_tokens(document.slice_text(piece..piece + 1)) + budget.tokens_per_line + HEADER_TOKENS;
                self.token_count = self.token_count.saturating_sub(neighbor_count * HEADER_TOKENS);
                self.is_selected[piece] = true;
                added.push(piece);
            }
        }
        let fits = self.token_count <= budget.max_tokens;
        if !fits {
            added.into_iter().for_each(|piece| self.is_selected[piece] = false);
            self.token_count = previous_tokens;
        }
        fits
    }

    /// Adds `spans` in descending order of probability per token. Skips spans below `budget.min_score_per_token` or
    /// beyond `budget.max_tokens`.
    pub(crate) fn select_within_budget(
        &mut self,
        document: &Document,
        outline: &Outline,
        spans: &[ScoredSpan],
        budget: Budget,
    ) {
        let text = |span: &ScoredSpan| document.slice_text(span.pieces.clone());
        let estimate_min_tokens = |span: &ScoredSpan| text(span).len() / MAX_BYTES_PER_TOKEN + 1;
        let mut candidates: Vec<(f32, &ScoredSpan)> = (spans.iter())
            .filter(|span| span.probability >= budget.min_score_per_token * estimate_min_tokens(span) as f32)
            .map(|span| (span.probability / (estimate_tokens(text(span)) + HEADER_TOKENS / 2) as f32, span))
            .filter(|(score_per_token, _)| *score_per_token >= budget.min_score_per_token)
            .collect();
        // Spans above `PRIORITY_THRESHOLD` sort first, so that short low-probability spans cannot exhaust the budget.
        let get_priority = |(score_per_token, span): &(f32, &ScoredSpan)| {
            if span.probability > PRIORITY_THRESHOLD { 1.0 + span.probability } else { *score_per_token }
        };
        candidates.sort_by(|a, b| get_priority(b).total_cmp(&get_priority(a)));
        for (_, span) in candidates {
            if self.token_count + estimate_min_tokens(span) <= budget.max_tokens {
                self.add(document, outline, span.pieces.clone(), budget);
            }
        }
    }

    /// Adds `pieces` regardless of any budget.
    pub(crate) fn include(&mut self, pieces: Vec<usize>) {
        pieces.into_iter().for_each(|piece| self.is_selected[piece] = true);
    }

    pub(crate) fn exclude(&mut self, pieces: Vec<usize>) {
        pieces.into_iter().for_each(|piece| self.is_selected[piece] = false);
    }

    /// Selects the gaps whose text costs about as many tokens as the header that would replace it.
    pub(crate) fn fill_small_gaps(&mut self, document: &Document) {
        let pieces: Vec<usize> = self.iter_pieces().collect();
        for gap in pieces.windows(2).map(|pair| pair[0] + 1..pair[1]) {
            let text = document.slice_text(gap.clone());
            if text.len() < 200 && estimate_tokens(text) <= HEADER_TOKENS * 2 {
                self.is_selected[gap].fill(true);
            }
        }
    }
}
