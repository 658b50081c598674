//! The fitted weights, which `eval/train.py` writes, and their evaluation.

#![allow(clippy::approx_constant, reason = "a fitted number may resemble one by chance")]

const LOG_HIDDEN_COUNT: usize = 24;
const RANKER_HIDDEN_COUNT: usize = 48;

/// A network has one hidden layer. It is stored as a row per feature, a row of biases and a row of output weights.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    /// Scores a log line as the explanation of a failure.
    pub log: &'a [[f32; LOG_HIDDEN_COUNT]],
    /// Scores a passage. The rows of the query features precede those of the passage features.
    pub ranker: &'a [[f32; RANKER_HIDDEN_COUNT]],
    /// Logistic regression on the cutoff features, then the query features.
    pub gate: &'a [f32],
}

pub static MODEL: Model = Model {
    log: &include!("weights/log.in"),
    ranker: &include!("weights/ranker.in"),
    gate: &include!("weights/gate.in"),
};

impl Model<'_> {
    /// Returns the unnormalized log odds that a line explains a failure.
    pub(crate) fn score_log_line(&self, features: &[f32]) -> f32 {
        let hidden = accumulate_rows(self.log[self.log.len() - 2], self.log, features.iter().copied());
        compute_output(self.log, hidden)
    }

    /// Returns a function from passage features to the passage's unnormalized log probability.
    pub(crate) fn bind_ranker(&self, query_features: &[Feature]) -> impl Fn(&[Feature]) -> f32 {
        let biases = accumulate_rows(self.ranker[self.ranker.len() - 2], self.ranker, iter_values(query_features));
        let (ranker, rows) = (self.ranker, self.ranker.get(query_features.len()..).unwrap_or_default());
        move |features| compute_output(ranker, accumulate_rows(biases, rows, iter_values(features)))
    }

    /// Returns the probability that an excerpt lacks a needed line.
    pub(crate) fn estimate_miss_probability(&self, features: &[Feature]) -> f32 {
        let log_odds: f32 = iter_values(features).zip(self.gate).map(|(value, weight)| value * weight).sum();
        1.0 / (1.0 + (-log_odds).exp())
    }
}

/// A name and a value, which is mostly between 0 and 1.
pub type Feature = (&'static str, f32);

fn iter_values(features: &[Feature]) -> impl Iterator<Item = f32> {
    features.iter().map(|(_, value)| *value)
}

fn accumulate_rows<const N: usize>(
    mut hidden: [f32; N],
    rows: &[[f32; N]],
    values: impl Iterator<Item = f32>,
) -> [f32; N] {
    for (value, row) in values.zip(rows).filter(|(value, _)| *value != 0.0) {
        hidden.iter_mut().zip(row).for_each(|(sum, weight)| *sum += value * weight);
    }
    hidden
}

fn compute_output<const N: usize>(rows: &[[f32; N]], hidden: [f32; N]) -> f32 {
    hidden.iter().zip(&rows[rows.len() - 1]).map(|(sum, weight)| sum.max(0.0) * weight).sum()
}
