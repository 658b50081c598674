//! Sums and ratios over per-block values.

use std::ops::Range;

use crate::outline::Outline;

/// Prefix sums of one value per block, for constant-time range sums.
pub(crate) struct PrefixSums(Vec<f64>);

impl PrefixSums {
    pub(crate) fn new(values: impl Iterator<Item = f32>) -> Self {
        let running_sums = values.scan(0.0, |sum, value| {
            *sum += f64::from(value);
            Some(*sum)
        });
        Self(std::iter::once(0.0).chain(running_sums).collect())
    }

    /// Returns the sum over `blocks`, clamped to the block count.
    pub(crate) fn sum_range(&self, blocks: &Range<usize>) -> f32 {
        let last = self.0.len() - 1;
        (self.0[blocks.end.min(last)] - self.0[blocks.start.min(last)]) as f32
    }

    pub(crate) fn get(&self, block: usize) -> f32 {
        self.sum_range(&(block..block + 1))
    }

    pub(crate) fn total(&self) -> f32 {
        self.sum_range(&(0..usize::MAX))
    }
}

/// Returns the mean of `scores`, weighted by score times text size. It is low if the model is uncertain about the whole
/// page.
pub(super) fn compute_weighted_score(outline: &Outline, scores: &[f32]) -> f32 {
    let weighted_sizes =
        || outline.blocks.iter().zip(scores).map(|(block, score)| block.size.text_bytes as f32 * score);
    divide_or_zero(weighted_sizes().zip(scores).map(|(size, score)| size * score).sum(), weighted_sizes().sum())
}

/// Returns `numerator / denominator`, or 0 if `denominator` is not positive.
pub(super) fn divide_or_zero(numerator: f32, denominator: f32) -> f32 {
    if denominator > 0.0 { numerator / denominator } else { 0.0 }
}
