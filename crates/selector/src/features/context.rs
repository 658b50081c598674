//! Signals that relate a passage to the other passages. Each function returns one value per passage.

use rustc_hash::FxHashMap;
use thresh_document::words::{compute_slot, contains_identifier, mix_hash, split_words};

use super::Analysis;
use crate::definitions::strip_qualifier;
use crate::intent::iter_set_bits;
use crate::log::LineFlags;
use crate::relevance::scale_to_maximum;

const WORD_SLOTS: usize = 1 << 14;
/// The number of best-matching passages that the others are compared with.
const TOP_PASSAGE_COUNT: usize = 3;
/// Passages of one template are boilerplate if there are this many, and their relative score is below the maximum.
const MIN_BOILERPLATE_COUNT: u32 = 8;
const MAX_BOILERPLATE_SCORE: f32 = 0.5;

impl Analysis<'_> {
    pub(super) fn get_passage_text(&self, index: usize) -> &str {
        self.document.slice_text(self.passages[index].pieces.clone())
    }

    /// Returns the passage indices that match at all, in descending order of score.
    pub(super) fn sort_matching_passages(&self) -> Vec<usize> {
        let scores = &self.relevance.scores;
        let mut order: Vec<usize> = (0..scores.len()).filter(|index| scores[*index] > 0.0).collect();
        order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        order
    }

    /// Returns the best score, among `order`, of a passage that calls each definition, and of one that it calls.
    pub(super) fn score_call_neighbors(&self, order: &[usize]) -> Vec<[f32; 2]> {
        let get_name = |index: usize| {
            let section = self.passages[index].section.filter(|section| self.outline.is_leaf(*section))?;
            Some(strip_qualifier(&self.outline.sections[section].name)).filter(|name| name.len() > 3)
        };
        let is_call = |caller: usize, callee: usize| {
            get_name(callee).is_some_and(|name| {
                get_name(caller) != Some(name) && contains_identifier(self.get_passage_text(caller), name)
            })
        };
        let score_best = |predicate: &dyn Fn(usize) -> bool| {
            let top = order.iter().take(TOP_PASSAGE_COUNT).find(|top| predicate(**top));
            top.map_or(0.0, |top| self.relevance.scores[*top].powi(2))
        };
        (0..self.passages.len())
            .map(|index| [score_best(&|top| is_call(top, index)), score_best(&|top| is_call(index, top))])
            .collect()
    }

    /// Returns each passage's similarity to the best passages of `order` by rare words, and the rarity of its words.
    pub(super) fn compare_vocabularies(&self, order: &[usize]) -> [Vec<f32>; 2] {
        let (mut counts, mut last_passages) = (vec![0.0f32; WORD_SLOTS], vec![usize::MAX; WORD_SLOTS]);
        let list_slots = |index: usize| {
            let words = split_words(self.get_passage_text(index)).filter(|word| !word.is_number);
            let mut slots: Vec<usize> = words.map(|word| compute_slot(word.key, WORD_SLOTS)).collect();
            slots.retain(|slot| std::mem::replace(&mut last_passages[*slot], index) != index);
            slots.iter().for_each(|slot| counts[*slot] += 1.0);
            slots
        };
        let slots: Vec<Vec<usize>> = (0..self.passages.len()).map(list_slots).collect();
        let mut weights = vec![0.0; WORD_SLOTS];
        let top_passages = &order[..order.len().min(TOP_PASSAGE_COUNT)];
        for top in top_passages {
            slots[*top].iter().for_each(|slot| weights[*slot] += self.relevance.scores[*top].powi(4) / counts[*slot]);
        }
        let compute_similarity = |(index, slots): (usize, &Vec<usize>)| {
            let total: f32 = slots.iter().map(|slot| weights[*slot]).sum();
            if top_passages.contains(&index) { 0.0 } else { total / (slots.len() as f32 + 8.0).sqrt() }
        };
        let compute_rarity = |slots: &Vec<usize>| {
            slots.iter().map(|slot| 4.0 / (3.0 + counts[*slot])).sum::<f32>() / (slots.len() + 1) as f32
        };
        [
            scale_to_maximum(slots.iter().enumerate().map(compute_similarity).collect()),
            slots.iter().map(compute_rarity).collect(),
        ]
    }

    /// Returns each passage's score relative to the best passage that shares a subject term with it, weighted by the
    /// term's rarity. It is high for the best match of each item in "X, Y and Z".
    pub(super) fn score_per_term(&self) -> Vec<f32> {
        let relevance = &self.relevance;
        let iter_terms = |index: usize| iter_set_bits(relevance.evidence[index].own.direct_mask() & relevance.subject);
        let (mut best_scores, mut counts) = ([f32::MIN_POSITIVE; 32], [0.0f32; 32]);
        for (index, score) in relevance.scores.iter().enumerate() {
            iter_terms(index).for_each(|term| {
                (best_scores[term], counts[term]) = (best_scores[term].max(*score), counts[term] + 1.0);
            });
        }
        let score_passage = |(index, score): (usize, &f32)| {
            iter_terms(index)
                .map(|term| (score / best_scores[term]).powi(2) * 8.0 / (7.0 + counts[term]))
                .fold(0.0, f32::max)
        };
        relevance.scores.iter().enumerate().map(score_passage).collect()
    }

    /// Returns the number of passages that differ from each only in numbers, or 1 if it matches or reports a failure.
    pub(super) fn count_boilerplate_copies(&self) -> Vec<u32> {
        let hash_template = |index: usize| match self.provenance.log {
            _ if self.relevance.scores[index] >= MAX_BOILERPLATE_SCORE => None,
            Some(log) => Some(&log.lines[self.passages[index].pieces.start])
                .filter(|line| {
                    line.has_any(LineFlags::TEST_PASSED) || !(self.provenance.has_failed || line.is_failure())
                })
                .map(|line| line.template_hash),
            None => split_words(self.get_passage_text(index))
                .filter(|word| !word.is_number)
                .map(|word| word.key)
                .reduce(mix_hash),
        };
        let hashes: Vec<Option<u64>> = (0..self.passages.len()).map(hash_template).collect();
        let mut counts = FxHashMap::<u64, u32>::default();
        hashes.iter().flatten().for_each(|hash| *counts.entry(*hash).or_default() += 1);
        let get_count =
            |hash: &Option<u64>| hash.map(|hash| counts[&hash]).filter(|count| *count >= MIN_BOILERPLATE_COUNT);
        hashes.iter().map(|hash| get_count(hash).unwrap_or(1)).collect()
    }

    /// Returns the maximum of `values` over the passages of each section, including its subsections.
    pub(super) fn maximize_by_section(&self, values: &[f32]) -> Vec<f32> {
        let mut maxima = vec![0.0f32; self.outline.sections.len()];
        for (passage, value) in self.passages.iter().zip(values).filter(|(_, value)| **value > 0.0) {
            self.outline
                .iter_ancestors(passage.pieces.start)
                .for_each(|section| maxima[section] = maxima[section].max(*value));
        }
        maxima
    }
}

/// Returns, for each index, the maximum of the preceding and of the following `values`, multiplied by `rate` per step.
pub(super) fn decay_neighbors(values: &[f32], rate: f32) -> Vec<[f32; 2]> {
    let mut neighbors = vec![[0.0; 2]; values.len()];
    let advance =
        |carried: f32, value: f32| Some(value.max(carried * rate)).filter(|value| *value > 0.01).unwrap_or(0.0);
    for index in 1..values.len() {
        let mirrored = values.len() - 1 - index;
        neighbors[index][0] = advance(neighbors[index - 1][0], values[index - 1]);
        neighbors[mirrored][1] = advance(neighbors[mirrored + 1][1], values[mirrored + 1]);
    }
    neighbors
}
