//! Converts a ranking into selected lines and notes.

use crate::gate::{self, Cutoff};
use crate::invariants::list_items;
use crate::item::ExcerptItem;
use crate::prefilter::FilteredDocument;
use crate::query::{Baseline, Query, SkipReason};
use crate::ranking::Ranking;
use crate::rerank::{self, RerankPrompt};
use crate::selection::{Budget, Selection};
use crate::tuning::Tuning;

/// Above this probability of a miss, a curator model may be asked.
const MAX_CONFIDENT_MISS_PROBABILITY: f32 = 0.15;

/// The selected lines of a document, and the ranking that a curator model can choose from instead.
pub struct SelectionResult {
    ranking: Ranking,
    selection: Selection,
    intent: String,
    exit_code: Option<i32>,
    baseline_tokens: usize,
    is_baseline_truncated: bool,
    miss_probability: f32,
    reason: &'static str,
}

/// Selects the lines of `document` that answer `query`. The caller checks the size of the rendered result.
pub fn select(
    document: FilteredDocument,
    query: &Query,
    baseline: &Baseline,
    tuning: Tuning,
) -> Result<SelectionResult, SkipReason> {
    if query.requires_full_text() {
        return Err(SkipReason::RequiresFullText);
    }
    let ranking = Ranking::new(document, query, baseline, tuning)?;
    let baseline_tokens = baseline.reference_tokens();
    let required = select_required_pieces(&ranking, baseline_tokens).ok_or(SkipReason::InsufficientSavings)?;
    let candidates = gate::Candidates::new(&ranking, baseline, &tuning.model);
    let build_selection = |cutoff: &Cutoff| {
        let mut selection = required.clone();
        let budget = Budget { max_tokens: candidates.max_tokens, min_score_per_token: 0.0, tokens_per_line: 0 };
        for span in &candidates.spans[..cutoff.span_count] {
            selection.add(&ranking.document, &ranking.outline, span.pieces.clone(), budget);
        }
        selection
    };
    if let Some(observer) = tuning.observer.filter(|observer| observer.observes_cutoffs()) {
        for cutoff in &candidates.cutoffs {
            observer.observe_cutoff(
                &cutoff.features,
                &list_items(&ranking, build_selection(cutoff), query.intent_text, false),
            );
        }
    }
    let (cutoff, reason) = candidates.choose_cutoff(&ranking, query, baseline, tuning.miss_cost_scale)?;
    let (selection, miss_probability) = (build_selection(cutoff), cutoff.miss_probability);
    let intent = query.intent_text.to_owned();
    Ok(SelectionResult {
        ranking,
        selection,
        intent,
        exit_code: query.exit_code,
        baseline_tokens,
        miss_probability,
        reason,
        is_baseline_truncated: baseline.is_truncated,
    })
}

impl SelectionResult {
    pub fn list_items(&self) -> Vec<ExcerptItem<'_>> {
        list_items(
            &self.ranking,
            self.selection.clone(),
            &self.intent,
            self.is_baseline_truncated && self.is_uncertain(),
        )
    }

    /// Returns true if the answer has a significant probability of being outside the selected lines.
    pub fn is_uncertain(&self) -> bool {
        !self.ranking.is_lookup && self.miss_probability > MAX_CONFIDENT_MISS_PROBABILITY
    }

    /// The estimated probability that a needed line is not selected.
    pub fn miss_probability(&self) -> f32 {
        self.miss_probability
    }

    /// Returns, for each of `line_numbers`, the expected fraction of the answer that the line contains.
    pub fn score_lines(&self, line_numbers: impl IntoIterator<Item = u64>) -> Vec<f32> {
        let Ranking { document, spans, .. } = &self.ranking;
        let mut scores = vec![0.0; document.len()];
        for span in spans {
            let share = span.probability / span.pieces.len() as f32;
            scores[span.pieces.clone()].iter_mut().for_each(|score| *score += share);
        }
        line_numbers.into_iter().map(|line| scores[document.find_pieces(line, line)].iter().sum()).collect()
    }

    /// Returns why this excerpt was preferred to the baseline.
    pub fn describe_reason(&self) -> &'static str {
        self.reason
    }

    /// Builds a prompt with numbered candidate lines and an outline of the other sections.
    pub fn build_rerank_prompt(&self) -> RerankPrompt {
        rerank::build_prompt(&self.ranking, &self.select_candidates(), &self.intent, self.exit_code)
    }

    /// Returns the items for the ranges in a curator model's `reply`, or `None` if it has none or they exceed the baseline.
    pub fn parse_rerank_reply(&self, reply: &str) -> Option<Vec<ExcerptItem<'_>>> {
        let Ranking { document, outline, .. } = &self.ranking;
        let ranges = rerank::parse_reply(reply, document, || self.select_candidates());
        let mut selection = select_required_pieces(&self.ranking, self.baseline_tokens)?;
        let budget = Budget { max_tokens: self.baseline_tokens, min_score_per_token: 0.0, tokens_per_line: 0 };
        let is_valid =
            !ranges.is_empty() && ranges.into_iter().all(|pieces| selection.add(document, outline, pieces, budget));
        is_valid.then(|| list_items(&self.ranking, selection, &self.intent, false))
    }

    fn select_candidates(&self) -> Selection {
        rerank::select_candidates(&self.ranking, self.selection.clone(), self.baseline_tokens)
    }
}

/// Returns `None` if the required pieces exceed `max_tokens`.
fn select_required_pieces(ranking: &Ranking, max_tokens: usize) -> Option<Selection> {
    let mut selection = Selection::new(&ranking.document);
    let budget = Budget { max_tokens, min_score_per_token: 0.0, tokens_per_line: 0 };
    let mut pieces = ranking.required_pieces.iter();
    pieces
        .all(|piece| selection.add(&ranking.document, &ranking.outline, *piece..piece + 1, budget))
        .then_some(selection)
}
