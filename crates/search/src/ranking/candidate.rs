//! Computes the features that depend on one file.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::features::Features;
use super::statistics::{FileSummary, Statistics};
use crate::definition::{DefinitionKind, detect_definition, is_comment, split_line};
use crate::file_kind::{FileKind, get_module_name, split_path};
use crate::imports::list_imports;
use crate::question::Question;
use crate::scanner::{IdentifierMatch, ScanState, Scanner};
use crate::tree::TreeFile;

const WINDOW_LINES: usize = 50;
const HEAD_BYTES: usize = 1500;
/// The longest gap between adjacent words, as in " of ".
const MAX_GAP_BYTES: usize = 5;

pub(super) struct Candidate<'t> {
    pub file: &'t TreeFile,
    pub features: Features,
    /// The 0-based lines that define a name of the question, best first.
    pub definition_lines: Vec<usize>,
    /// The file's name contains a term, or a definition's name consists of terms.
    pub is_about_term: bool,
    /// The score by which the file became a candidate.
    pub scan_score: f32,
    pub imports: FxHashSet<String>,
    /// The hashes of the matching identifiers outside comments.
    pub used_identifiers: FxHashSet<u64>,
    /// The hash and the weight of each matching identifier that the file defines.
    pub defined_identifiers: FxHashMap<u64, f32>,
}

/// A matching identifier.
struct Hit {
    offset: usize,
    line: usize,
    hash: u64,
    matched: IdentifierMatch,
    /// The terms that directly follow the preceding term of the question.
    paired_terms: u64,
    is_comment: bool,
    definition: Option<DefinitionKind>,
}

impl<'t> Candidate<'t> {
    pub(super) fn new(
        summary: &FileSummary<'t>,
        text: &[u8],
        question: &Question,
        statistics: &Statistics,
        scanner: &Scanner,
        state: &mut ScanState,
    ) -> Self {
        let file = summary.file;
        let hits = collect_hits(text, file.kind, scanner, state);
        let score_hits = |saturation: f32, select_terms: &dyn Fn(&Hit) -> u64| {
            let mut frequencies = vec![0.0; question.terms.len()];
            for hit in &hits {
                let terms = hit.matched.retain_terms(select_terms(hit)).iter_terms();
                terms.for_each(|(index, strength)| frequencies[index] += strength);
            }
            statistics.compute_bm25(&frequencies, saturation)
        };
        let select_all = |is_selected: bool| if is_selected { u64::MAX } else { 0 };
        let definitions = || hits.iter().filter(|hit| hit.definition.is_some());
        let described = definitions().filter(|hit| hit.matched.precision == 1.0 && hit.matched.exact.count_ones() > 1);
        let defined_names = IdentifierMatch::from_mask(summary.defined_names);
        let definer_counts = || defined_names.iter_terms().map(|(index, _)| statistics.definition_counts[index]);
        let length_norm = statistics.compute_length_norm(file);
        let is_other_kind = file.kind != question.requested_kind;
        let features = Features {
            text: statistics.compute_bm25(&summary.frequencies, 8.0 * length_norm.sqrt()),
            best_lines: score_best_window(&hits, 2, 0.3, statistics),
            best_window: score_best_window(&hits, WINDOW_LINES, 2.0, statistics),
            head: score_hits(1.0, &|hit| select_all(hit.offset < HEAD_BYTES)),
            word_pairs: score_hits(1.0, &|hit| hit.paired_terms),
            definitions: score_hits(1.0, &|hit| select_all(hit.definition.is_some())),
            types: score_hits(0.5, &|hit| select_all(hit.definition == Some(DefinitionKind::Type))),
            described_definition: described.map(|hit| statistics.sum_weights(hit.matched)).fold(0.0, f32::max),
            named_definitions: definer_counts().map(f32::recip).sum::<f32>().sqrt(),
            file_name: statistics.sum_weights(summary.name_match),
            directory: statistics.sum_weights(summary.directory_match),
            file_name_precision: summary.name_match.precision,
            has_requested_name: (summary.name_match.any_mask() & scanner.name_mask != 0).into(),
            phrases: score_phrases(&question.phrases, &file.path, text),
            size: (file.byte_count as f32 + 200.0).ln() / 5.0,
            depth: file.path.matches('/').count().min(12) as f32 / 4.0,
            is_other_kind: is_other_kind.into(),
            is_mentioned_kind: (is_other_kind && question.mentioned_kinds.contains(&file.kind)).into(),
            is_index: (get_module_name(&file.path) != split_path(&file.path).1).into(),
            ..Features::default()
        };
        let mut named: Vec<&Hit> = definitions().filter(|hit| hit.matched.exact & scanner.name_mask != 0).collect();
        named.sort_by_key(|hit| Reverse(hit.definition));
        let weigh_definition = |hit: &Hit| (hit.hash, statistics.sum_weights(hit.matched) * hit.matched.precision);
        Self {
            file,
            features,
            definition_lines: named.iter().map(|hit| hit.line).collect(),
            is_about_term: summary.name_match.exact != 0
                || definitions().any(|hit| hit.matched.exact != 0 && hit.matched.precision == 1.0),
            scan_score: summary.score,
            imports: list_imports(text),
            used_identifiers: hits.iter().filter(|hit| !hit.is_comment).map(|hit| hit.hash).collect(),
            defined_identifiers: definitions().map(weigh_definition).collect(),
        }
    }
}

fn collect_hits(text: &[u8], kind: FileKind, scanner: &Scanner, state: &mut ScanState) -> Vec<Hit> {
    let (mut hits, mut line, mut previous_end, mut previous_terms) = (Vec::new(), 0, 0, 0);
    scanner.scan_text(state, text, |range, matched| {
        line += memchr::memchr_iter(b'\n', &text[previous_end..range.start]).count();
        let adjacent_terms = if range.start - previous_end <= MAX_GAP_BYTES { previous_terms } else { 0 };
        (previous_end, previous_terms) = (range.end, matched.exact);
        hits.push(Hit {
            offset: range.start,
            line,
            hash: FxBuildHasher.hash_one(&text[range.clone()]),
            matched,
            paired_terms: (adjacent_terms | matched.exact) << 1 & matched.exact & !scanner.name_mask,
            is_comment: is_comment(split_line(text, range.clone()).0),
            definition: (kind <= FileKind::Test).then(|| detect_definition(text, range)).flatten(),
        });
    });
    hits
}

/// Returns the highest BM25 score of any `line_count` consecutive lines.
fn score_best_window(hits: &[Hit], line_count: usize, saturation: f32, statistics: &Statistics) -> f32 {
    let (mut frequencies, mut start, mut best) = (vec![0.0f32; statistics.weights.len()], 0, 0.0f32);
    for hit in hits {
        hit.matched.iter_terms().for_each(|(index, strength)| frequencies[index] += strength);
        while hits[start].line + line_count <= hit.line {
            hits[start].matched.iter_terms().for_each(|(index, strength)| frequencies[index] -= strength);
            start += 1;
        }
        best = best.max(statistics.compute_bm25(&frequencies, saturation));
    }
    best
}

fn score_phrases(phrases: &[String], path: &str, text: &[u8]) -> f32 {
    if phrases.is_empty() {
        return 0.0;
    }
    let (path, text) = (path.to_ascii_lowercase(), text.to_ascii_lowercase());
    let score_phrase = |phrase: &String| match path.ends_with(phrase) {
        true => 2.0,
        false => memchr::memmem::find(&text, phrase.as_bytes()).is_some().into(),
    };
    phrases.iter().map(score_phrase).sum::<f32>() / phrases.len() as f32
}
