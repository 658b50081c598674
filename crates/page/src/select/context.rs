//! Second-stage features: the first-stage scores around a block. Retrain the models after any change to them.

use std::ops::Range;

use super::layout::{Layout, get_neighbor_ranges};
use super::statistics::{PrefixSums, compute_weighted_score, divide_or_zero};
use crate::outline::Outline;

/// An element is a core of the page if it contains one of these fractions of the score-weighted text.
const CORE_FRACTIONS: [f32; 2] = [0.6, 0.85];

pub(crate) struct ContextFeatures<'a> {
    outline: &'a Outline,
    layout: &'a Layout,
    scores: &'a [f32],
    weighted_score: f32,
    text: PrefixSums,
    /// Text bytes multiplied by the block's score.
    weighted_text: PrefixSums,
    /// Per-template totals of `text` and `weighted_text`.
    template_totals: [Vec<f32>; 2],
    /// For each of [`CORE_FRACTIONS`], the block range of the smallest element that contains that fraction.
    core_ranges: [Range<usize>; CORE_FRACTIONS.len()],
}

impl<'a> ContextFeatures<'a> {
    pub(crate) fn new(outline: &'a Outline, layout: &'a Layout, scores: &'a [f32]) -> Self {
        let sizes = || outline.blocks.iter().map(|block| block.size.text_bytes as f32);
        let text = PrefixSums::new(sizes());
        let weighted_text = PrefixSums::new(sizes().zip(scores).map(|(size, score)| size * score));
        let template_totals = [&text, &weighted_text].map(|sums| layout.sum_by_template(sums));
        let core_ranges = CORE_FRACTIONS.map(|min_fraction| {
            let core = outline
                .elements
                .iter()
                .rfind(|element| weighted_text.sum_range(&element.blocks) >= min_fraction * weighted_text.total());
            core.map_or(0..0, |element| element.blocks.clone())
        });
        let weighted_score = compute_weighted_score(outline, scores);
        Self { weighted_score, outline, layout, scores, text, weighted_text, template_totals, core_ranges }
    }

    /// Appends the context features of the block at `index` to `row`.
    pub(crate) fn append_to_row(&self, index: usize, row: &mut Vec<f32>) {
        let compute_mean_score =
            |blocks: &Range<usize>| divide_or_zero(self.weighted_text.sum_range(blocks), self.text.sum_range(blocks));
        let compute_page_ratio =
            |blocks: &Range<usize>| divide_or_zero(self.weighted_text.sum_range(blocks), self.weighted_text.total());
        row.extend([self.scores[index], self.weighted_score, divide_or_zero(self.scores[index], self.weighted_score)]);
        for count in [1, 3, 10] {
            let [before, after] = get_neighbor_ranges(index, count).each_ref().map(compute_mean_score);
            row.extend([before, after, before.min(after)]);
        }
        for group in self.layout.find_enclosing_groups(self.outline, index) {
            let blocks = &self.outline.elements[group].blocks;
            row.extend([compute_mean_score(blocks), compute_page_ratio(blocks)]);
        }
        let [text, weighted_text] =
            self.template_totals.each_ref().map(|totals| totals[self.layout.template_ids[index]]);
        row.extend([divide_or_zero(weighted_text, text), divide_or_zero(weighted_text, self.weighted_text.total())]);
        row.extend([
            compute_mean_score(&self.layout.sections[index]),
            compute_page_ratio(&(0..index)),
            compute_page_ratio(&(index + 1..usize::MAX)),
        ]);
        row.extend(
            self.core_ranges.iter().map(|core| if core.contains(&index) { compute_mean_score(core) } else { -1.0 }),
        );
        row.push(divide_or_zero(self.weighted_text.total() - self.weighted_text.get(index), self.text.total()));
    }
}
