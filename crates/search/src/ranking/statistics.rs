//! The scan of all files: term frequencies per file, and term weights for the tree.

use anyhow::Result;

use crate::definition::detect_definition;
use crate::file_kind::{FileKind, get_module_name, split_path};
use crate::parallel::filter_map_parallel;
use crate::question::Question;
use crate::scanner::{IdentifierMatch, ScanState, Scanner};
use crate::tree::{Tree, TreeFile};

/// The unit of inverse document frequency. Whole files are too coarse in a small tree.
const BLOCK_BYTES: usize = 1024;

/// The matches of one file.
pub(super) struct FileSummary<'t> {
    pub file: &'t TreeFile,
    pub frequencies: Vec<f32>,
    block_counts: Vec<u16>,
    /// The mask of the names that the file defines.
    pub defined_names: u64,
    /// The mask of the terms with an exact match.
    exact_terms: u64,
    pub name_match: IdentifierMatch,
    pub directory_match: IdentifierMatch,
    pub score: f32,
}

pub(super) struct Statistics {
    /// The weight of each term: its inverse document frequency over blocks, scaled so that the weights sum to 1.
    pub weights: Vec<f32>,
    /// For each term, the number of files that define it.
    pub definition_counts: Vec<f32>,
    /// The fraction of the question's weight in terms that no file matches exactly.
    pub unmatched_weight: f32,
    mean_file_bytes: f32,
}

impl Statistics {
    /// Also returns the summary of every file that matches a term.
    pub(super) fn collect<'t>(
        tree: &'t Tree,
        question: &Question,
        scanner: &Scanner,
    ) -> Result<(Self, Vec<FileSummary<'t>>)> {
        let term_count = question.terms.len();
        let summaries =
            filter_map_parallel(&tree.files, tree.cancellation, |(buffer, state): &mut (Vec<u8>, ScanState), file| {
                summarize_file(file, tree.read_file(file, buffer)?, term_count, scanner, state)
            })?;
        let total_bytes = summaries.iter().map(|summary| summary.file.byte_count).sum::<u64>() as f32;
        let total_block_count = total_bytes / BLOCK_BYTES as f32 + summaries.len() as f32;
        let compute_weight = |index: usize| {
            let is_in_path = |summary: &FileSummary| {
                (summary.name_match.any_mask() | summary.directory_match.any_mask()) >> index & 1 == 1
            };
            let block_count: f32 = summaries.iter().map(|summary| f32::from(summary.block_counts[index])).sum();
            match block_count > 0.0 || summaries.iter().any(is_in_path) {
                true => question.terms[index].weight * ((total_block_count + 2.0) / (block_count + 1.0)).ln(),
                false => 0.0,
            }
        };
        let mut weights: Vec<f32> = (0..term_count).map(compute_weight).collect();
        let exact_terms = summaries.iter().fold(0, |mask, summary| mask | summary.exact_terms);
        let (matched, unmatched): (Vec<_>, Vec<_>) = (0..term_count).partition(|index| exact_terms >> index & 1 == 1);
        let matched_weight: f32 = matched.iter().map(|index| weights[*index]).sum();
        // An unmatched term weighs as much as one that occurs once. Generic words need not occur.
        let unmatched_count = unmatched.iter().filter(|index| question.terms[**index].is_specific()).count();
        let unmatched_weight = unmatched_count as f32 * (total_block_count / 2.0 + 1.0).ln();
        let unmatched_weight = unmatched_weight / (unmatched_weight + matched_weight).max(f32::MIN_POSITIVE);
        let total_weight = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        weights.iter_mut().for_each(|weight| *weight /= total_weight);
        let count_definitions =
            |index: usize| summaries.iter().filter(|summary| summary.defined_names >> index & 1 == 1).count() as f32;
        let definition_counts = (0..term_count).map(count_definitions).collect();
        let mean_file_bytes = (total_bytes / summaries.len() as f32).max(1.0);
        Ok((Self { weights, definition_counts, unmatched_weight, mean_file_bytes }, summaries))
    }

    pub(super) fn list_absent_terms(&self) -> Vec<usize> {
        (0..self.weights.len()).filter(|index| self.weights[*index] == 0.0).collect()
    }

    pub(super) fn sum_weights(&self, matched: IdentifierMatch) -> f32 {
        matched.iter_terms().map(|(index, strength)| strength * self.weights[index]).sum()
    }

    /// Returns the weighted sum of `frequencies`, each of which counts half at `saturation`.
    pub(super) fn compute_bm25(&self, frequencies: &[f32], saturation: f32) -> f32 {
        frequencies.iter().zip(&self.weights).map(|(count, weight)| weight * count / (count + saturation)).sum()
    }

    pub(super) fn compute_length_norm(&self, file: &TreeFile) -> f32 {
        0.4 + 0.6 * file.byte_count as f32 / self.mean_file_bytes
    }

    /// Returns the score by which candidates are chosen.
    pub(super) fn score_summary(&self, summary: &FileSummary) -> f32 {
        let definitions = IdentifierMatch::from_mask(summary.defined_names);
        self.compute_bm25(&summary.frequencies, 1.5 * self.compute_length_norm(summary.file).sqrt())
            + 0.6 * self.sum_weights(summary.name_match)
            + 0.2 * self.sum_weights(summary.directory_match)
            + 2.0 * self.sum_weights(definitions)
    }
}

fn summarize_file<'t>(
    file: &'t TreeFile,
    text: &[u8],
    term_count: usize,
    scanner: &Scanner,
    state: &mut ScanState,
) -> Option<FileSummary<'t>> {
    let (mut frequencies, mut block_counts) = (vec![0.0; term_count], vec![0; term_count]);
    let (mut block, mut block_mask, mut defined_names, mut file_mask) = (0, 0, 0, 0);
    let mut exact_terms = 0;
    let is_code = file.kind <= FileKind::Test;
    scanner.scan_text(state, text, |range, matched| {
        if range.start / BLOCK_BYTES != block {
            (block, block_mask) = (range.start / BLOCK_BYTES, 0);
        }
        for (index, strength) in matched.iter_terms() {
            frequencies[index] += strength;
            block_counts[index] += u16::from(block_mask >> index & 1 == 0);
        }
        block_mask |= matched.any_mask();
        file_mask |= block_mask;
        exact_terms |= matched.exact;
        let names = matched.exact & scanner.name_mask & !defined_names;
        if names != 0 && is_code && detect_definition(text, range).is_some() {
            defined_names |= names;
        }
    });
    let name_match = scanner.match_identifier(state, get_module_name(&file.path));
    let directory_match = scanner.match_identifier(state, split_path(&file.path).0);
    (file_mask | name_match.any_mask() | directory_match.any_mask() != 0).then_some(FileSummary {
        file,
        frequencies,
        block_counts,
        defined_names,
        exact_terms: exact_terms | name_match.exact | directory_match.exact,
        name_match,
        directory_match,
        score: 0.0,
    })
}
