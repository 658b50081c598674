//! Ranks the files of a tree: a scan of all files selects candidates, and a linear model orders those.

mod candidate;
mod features;
mod links;
mod statistics;

use anyhow::Result;
use thresh_document::words::split_words;

use crate::file_kind::{FileKind, is_listed};
use crate::parallel::filter_map_parallel;
use crate::question::Question;
use crate::scanner::{ScanState, Scanner};
use crate::tree::{Tree, TreeFile};
use candidate::Candidate;
pub(crate) use features::Features;
use features::normalize_features;
use links::add_link_features;
use statistics::Statistics;

const CANDIDATE_COUNT: usize = 40;
/// The log odds that put a requested definition or kind of file first.
const REQUEST_BONUS: f32 = 4.0;
/// If this fraction of a question's weight is unmatched, the tree is about something else.
const MAX_UNMATCHED_WEIGHT: f32 = 0.55;
/// The factors of the scan score for a file of a mentioned kind and of another kind that is not requested.
const KIND_FACTORS: [f32; 2] = [0.67, 0.45];

pub(crate) struct RankedFile<'t> {
    pub file: &'t TreeFile,
    /// The probability that this is the best file. The probabilities of a ranking sum to 1.
    pub probability: f32,
    /// The 0-based lines that define a name of the question, best first.
    pub definition_lines: Vec<usize>,
    pub features: Features,
    is_about_term: bool,
}

pub(crate) struct Ranking<'t> {
    /// Best first.
    pub files: Vec<RankedFile<'t>>,
    pub matching_file_count: usize,
    /// The indices of the terms that no file contains.
    pub absent_terms: Vec<usize>,
    /// False if the files share only incidental words with the question.
    pub has_answer: bool,
}

pub(crate) fn rank_files<'t>(tree: &'t Tree, question: &Question) -> Result<Ranking<'t>> {
    let scanner = Scanner::new(&question.terms)?;
    let (statistics, mut summaries) = Statistics::collect(tree, question, &scanner)?;
    let matching_file_count = summaries.len();
    for summary in &mut summaries {
        summary.score = statistics.score_summary(summary) * get_kind_factor(summary.file.kind, question);
    }
    summaries.sort_by(|a, b| b.score.total_cmp(&a.score));
    summaries.truncate(CANDIDATE_COUNT);
    let mut candidates =
        filter_map_parallel(&summaries, tree.cancellation, |(buffer, state): &mut (Vec<u8>, ScanState), summary| {
            let text = tree.read_file(summary.file, buffer)?;
            Some(Candidate::new(summary, text, question, &statistics, &scanner, state))
        })?;
    add_link_features(&mut candidates);
    normalize_features(candidates.iter_mut().map(|candidate| &mut candidate.features).collect());
    let mut files: Vec<RankedFile> = candidates
        .into_iter()
        .map(|candidate| RankedFile {
            probability: (candidate.features.compute_score() + compute_bonus(&candidate, question)).exp(),
            is_about_term: candidate.is_about_term,
            file: candidate.file,
            definition_lines: candidate.definition_lines,
            features: candidate.features,
        })
        .collect();
    let total: f32 = files.iter().map(|ranked| ranked.probability).sum();
    files.iter_mut().for_each(|ranked| ranked.probability /= total);
    files.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let absent_terms = statistics.list_absent_terms();
    let lacks_identifier = question.is_lookup
        && question.iter_names().all(|name| split_words(name).count() > 1)
        && (0..question.iter_names().count().max(1)).all(|index| absent_terms.contains(&index));
    let lacks_subject = |best: &RankedFile| statistics.unmatched_weight >= MAX_UNMATCHED_WEIGHT && !best.is_about_term;
    let has_answer = !lacks_identifier && !files.first().is_none_or(lacks_subject);
    Ok(Ranking { files, matching_file_count, absent_terms, has_answer })
}

/// Returns the log odds for what the question requests explicitly. They are fixed, not fitted.
fn compute_bonus(candidate: &Candidate, question: &Question) -> f32 {
    let kind = candidate.file.kind;
    let is_requested = match question.requested_kind {
        FileKind::Source if kind == FileKind::Configuration => {
            // As in "rubocop settings", where the file is named after a tool.
            let name = candidate.file.path.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
            let tool = name.split('.').next().filter(|tool| !is_listed("config configuration settings options", tool));
            question.mentioned_kinds.contains(&kind) && question.terms.iter().any(|term| Some(&*term.text) == tool)
        }
        FileKind::Source => question.is_lookup && !candidate.definition_lines.is_empty(),
        requested_kind => kind == requested_kind,
    };
    if is_requested { REQUEST_BONUS } else { 0.0 }
}

fn get_kind_factor(kind: FileKind, question: &Question) -> f32 {
    match kind == question.requested_kind {
        true => 1.0,
        false => KIND_FACTORS[usize::from(!question.mentioned_kinds.contains(&kind))],
    }
}
