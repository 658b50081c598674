//! Assigns a probability to each passage, and finds the lines that are selected whatever their score.

mod exemptions;

use std::ops::Range;

use thresh_document::{ContentType, Document, LineNumbering, Outline};

use crate::constraints;
use crate::definitions::strip_qualifier;
use crate::features::{Analysis, Provenance};
use crate::hints::OutputKind;
use crate::intent::{Cue, Role, Term, iter_set_bits};
use crate::log::Log;
use crate::model::Feature;
use crate::prefilter::FilteredDocument;
use crate::query::{Baseline, Query, SkipReason};
use crate::relevance::Relevance;
use crate::selection::{ScoredSpan, Selection};
use crate::tuning::Tuning;

/// Above this output of the breadth classifier, a text over the size limit is paged and not excerpted.
const MIN_BROAD_LOG_ODDS: f32 = 0.8;

pub(crate) struct Ranking {
    pub document: Document,
    pub omitted_failure_count: usize,
    pub content_type: ContentType,
    pub outline: Outline,
    pub log: Option<Log>,
    pub spans: Vec<ScoredSpan>,
    pub query_features: Vec<Feature>,
    /// Pieces that are selected regardless of their score and of a curator model's reply.
    pub required_pieces: Vec<usize>,
    /// Ranges that the intent requests explicitly. They are selected first, up to the size limit.
    pub requested: Vec<Range<usize>>,
    /// `requested` is the complete answer.
    pub is_lookup: bool,
    /// The wording of the intent indicates the full text, and it targets no section.
    pub is_broad: bool,
    /// The pieces that a note counts if they are omitted.
    pub best_matches: Vec<usize>,
    /// Identifiers or words of the intent that do not occur in the text.
    pub missing_identifiers: Vec<String>,
    pub has_failed: bool,
    /// A subject term occurs in the text.
    pub has_match: bool,
    pub total_line_count: u64,
    pub numbering: LineNumbering,
    pub part_name: Option<&'static str>,
    /// The maximum size of an excerpt.
    pub max_excerpt_bytes: usize,
}

impl Ranking {
    pub(crate) fn new(
        FilteredDocument { document, omitted_failure_count }: FilteredDocument,
        query: &Query,
        baseline: &Baseline,
        tuning: Tuning,
    ) -> Result<Ranking, SkipReason> {
        let intent = &query.intent;
        let content_type = query.hints.resolve_content_type(&document, query.path, query.exit_code);
        let mut has_failed = query.exit_code.is_some_and(|code| code != 0);
        let exemption = exemptions::find_skip_reason(content_type, query, baseline, has_failed);
        if let Some(reason) = exemption.filter(|_| tuning.observer.is_none()) {
            return Err(reason);
        }
        let outline = Outline::new(&document, content_type);
        let log = (content_type == ContentType::Log).then(|| Log::parse(&document));
        has_failed |= log.as_ref().is_some_and(|log| {
            let may_have_failed = query.exit_code.is_none() && intent.has_cue(Cue::Failure) && !log.ends_with_success();
            log.ends_with_failure() || (may_have_failed && log.has_severe_line())
        });
        let is_build = query.hints.output_kind == OutputKind::Log;
        let provenance = Provenance { path: query.path, log: log.as_ref(), has_failed, is_build };
        let analysis = Analysis::new(&document, &outline, content_type, intent, provenance);
        let targets_section = analysis.targets_section();
        let asks_for_outcome = log.is_some() && (intent.has_cue(Cue::Failure) || intent.has_cue(Cue::Outcome));
        if !targets_section && if asks_for_outcome { intent.has_universal_cue() } else { intent.is_full_text_task() } {
            return Err(SkipReason::RequiresFullText);
        }
        let query_features = analysis.list_query_features();
        let spans = analysis.score_passages(&query_features, tuning);
        let relevance = analysis.relevance;

        let constraints = constraints::find_constraints(&document, &outline, content_type, query);
        let mut requested = constraints.ranges;
        let is_source = matches!(content_type, ContentType::Source(_));
        let mut best_matches = find_best_matches(&relevance, query);
        if intent.is_exhaustive() {
            requested.extend(best_matches.iter().map(|piece| *piece..piece + 1));
        } else if is_source {
            best_matches = constraints::find_references(&document, &outline, intent);
        } else if content_type == ContentType::Search || (has_failed && asks_for_outcome) {
            best_matches.clear();
        }
        let mut required_pieces = match &log {
            Some(log) => log.find_required_lines(has_failed),
            None if has_failed => Log::parse(&document).find_required_lines(true),
            None => Vec::new(),
        };
        if let Some(log) = &log {
            requested.extend(find_requested_diagnostics(log, &document, query, baseline, has_failed));
        }
        // The status line of an HTTP response is always required.
        required_pieces.extend(document.indices().take(1).filter(|first| document.text(*first).starts_with("HTTP/")));
        let is_broad = !targets_section
            && !asks_for_outcome
            && !has_failed
            && !intent.is_question()
            && intent.breadth.is_some_and(|log_odds| log_odds > MIN_BROAD_LOG_ODDS);
        let can_prove_absence = !has_failed && !is_broad && !asks_for_outcome && is_complete_text(&document, baseline);
        let missing_identifiers =
            if can_prove_absence { find_absent_terms(&document, &relevance, query) } else { Vec::new() };
        let is_in_name = |term: &Term| {
            term.role == Role::Generic || intent.names.iter().any(|name| name.to_lowercase().contains(&term.word))
        };
        let is_failed_lookup =
            !intent.names.is_empty() && missing_identifiers == intent.names && intent.terms.iter().all(is_in_name);
        let names_topic =
            !intent.names.is_empty() && !targets_section && (is_broad || intent.has_cue(Cue::Comprehension));
        Ok(Ranking {
            missing_identifiers,
            part_name: query.hints.part_name,
            document,
            omitted_failure_count,
            content_type,
            outline,
            log,
            spans,
            query_features,
            required_pieces,
            requested,
            is_lookup: (constraints.is_complete || (is_source && is_failed_lookup)) && !names_topic,
            is_broad,
            has_match: relevance.present.exact & relevance.subject != 0,
            best_matches,
            has_failed,
            total_line_count: baseline.total_line_count,
            numbering: query.hints.numbering,
            max_excerpt_bytes: baseline.max_excerpt_bytes,
        })
    }

    /// Returns the omitted named sections, most probable first. A leaf section or a file counts if any of it is
    /// omitted.
    pub(crate) fn list_omitted_sections(&self, selection: &Selection) -> Vec<usize> {
        let sections = &self.outline.sections;
        let mut probabilities = vec![0.0f32; sections.len()];
        for span in self.spans.iter().filter(|span| !selection.contains(span.pieces.end - 1)) {
            if let Some(section) =
                self.outline.iter_ancestors(span.pieces.start).find(|index| sections[*index].is_listed)
            {
                probabilities[section] = probabilities[section].max(span.probability);
            }
        }
        let is_omitted = |index: &usize| {
            let mut lines = sections[*index].pieces.clone().filter(|piece| !self.document.is_blank(*piece));
            match self.outline.is_leaf(*index) || self.content_type == ContentType::Diff {
                true => lines.any(|piece| !selection.contains(piece)),
                false => lines.all(|piece| !selection.contains(piece)),
            }
        };
        let mut omitted: Vec<usize> =
            (0..sections.len()).filter(|index| sections[*index].is_listed).filter(is_omitted).collect();
        omitted.sort_by(|a, b| probabilities[*b].total_cmp(&probabilities[*a]));
        omitted
    }
}

/// Returns the pieces with the largest weight of subject terms.
fn find_best_matches(relevance: &Relevance, query: &Query) -> Vec<usize> {
    let subject = query.intent.build_term_mask(|term| term.role == Role::Subject) & relevance.subject;
    let weigh_piece = |piece: usize| {
        let matched = relevance.line_matches[piece];
        relevance.sum_weights(matched.exclude_terms(!(matched.exact & subject)))
    };
    let pieces = 0..relevance.line_matches.len();
    let max_weight = pieces.clone().map(weigh_piece).fold(f32::MIN_POSITIVE, f32::max);
    pieces.filter(|piece| weigh_piece(*piece) >= max_weight).collect()
}

/// Returns the failures or warnings that the intent enumerates, and the first errors that a successful run survived.
fn find_requested_diagnostics(
    log: &Log,
    document: &Document,
    query: &Query,
    baseline: &Baseline,
    has_failed: bool,
) -> Vec<Range<usize>> {
    let intent = &query.intent;
    let mut lines: Vec<usize> = Vec::new();
    if !has_failed {
        lines.extend(log.find_nonfatal_errors(document));
    }
    if (intent.has_cue(Cue::Failure) && intent.has_cue(Cue::Quantifier))
        || (has_failed && intent.is_exhaustive() && !baseline.is_truncated)
    {
        lines.extend(log.find_failures().filter(|line| log.content_recurrences[*line].earlier_count == 0));
    } else if intent.has_cue(Cue::Failure) && intent.is_exhaustive() {
        lines.extend(log.find_failed_tests().rev());
    }
    // A failed check, such as a formatter's, may report each instance as a warning.
    let enumerates_warnings =
        has_failed && intent.is_exhaustive() && !baseline.is_truncated && log.find_failures().nth(1).is_none();
    let mut ranges: Vec<Range<usize>> = lines.into_iter().map(|line| line..line + 1).collect();
    if enumerates_warnings || (intent.has_cue(Cue::Warning) && !(has_failed && intent.has_cue(Cue::Failure))) {
        ranges.extend(log.iter_warning_blocks());
    }
    ranges
}

/// Returns false for a prefiltered, binary or UTF-16 text, and for one with overwritten states.
fn is_complete_text(document: &Document, baseline: &Baseline) -> bool {
    document.len() as u64 >= baseline.total_line_count
        && !document.slice_text(document.indices()).contains('\0')
        && document.indices().all(|piece| document.piece(piece).overwritten_count == 0)
}

/// Returns the identifiers of the intent if none occurs, or else its absent subject terms if they are the majority.
fn find_absent_terms(document: &Document, relevance: &Relevance, query: &Query) -> Vec<String> {
    let intent = &query.intent;
    let text = std::cell::LazyCell::new(|| document.slice_text(document.indices()).to_lowercase());
    let occurs = |name: &str| {
        text.contains(&strip_qualifier(name).to_lowercase()) || query.path.is_some_and(|path| path.ends_with(name))
    };
    if !intent.names.is_empty() && !intent.names.iter().any(|name| occurs(name)) {
        return intent.names.clone();
    }
    let absent = relevance.subject & !relevance.present.any_mask();
    let is_majority = absent.count_ones() * 2 > relevance.subject.count_ones();
    let terms = iter_set_bits(if is_majority { absent } else { 0 }).map(|term| &intent.terms[term]);
    terms.filter(|Term { word, .. }| !occurs(word)).map(|term| term.word.clone()).collect()
}
