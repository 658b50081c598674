//! Parameters and callbacks that only benchmarks and training override.

use std::ops::RangeInclusive;

use crate::item::ExcerptItem;
use crate::model::{Feature, MODEL, Model};

#[derive(Clone, Copy)]
pub struct Tuning<'a> {
    /// Multiplies the cost of a miss.
    pub miss_cost_scale: f32,
    pub model: Model<'a>,
    /// With an observer, the texts that are never cut are ranked too, because they are training data.
    pub observer: Option<&'a dyn Observer>,
}

impl Default for Tuning<'_> {
    fn default() -> Self {
        Self { miss_cost_scale: 1.0, model: MODEL, observer: None }
    }
}

/// Receives the inputs of the ranker and of the gate.
pub trait Observer {
    fn observe_passage(&self, lines: RangeInclusive<u64>, query_features: &[Feature], features: &[Feature]);
    fn observe_cutoff(&self, features: &[Feature], items: &[ExcerptItem]);
    /// Returns false to skip `observe_cutoff`, whose items are expensive to build.
    fn observes_cutoffs(&self) -> bool;
}
