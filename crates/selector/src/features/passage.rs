//! Computes the features of each passage, and scores them with the ranker.

use thresh_document::ContentType;

use super::context::decay_neighbors;
use super::{Analysis, scale_count};
use crate::intent::{Cue, Role};
use crate::log::{LineFlags, Log};
use crate::model::Feature;
use crate::relevance::{Evidence, scale_to_maximum};
use crate::selection::{ScoredSpan, normalize_probabilities};
use crate::tuning::Tuning;

const LOG_FEATURE_COUNT: usize = 16;

impl Analysis<'_> {
    /// Returns each passage with its expected share of the answer. The shares sum to 1.
    pub(crate) fn score_passages(&self, query_features: &[Feature], tuning: Tuning) -> Vec<ScoredSpan> {
        let Self { document, outline, relevance, passages, intent, .. } = self;
        let order = self.sort_matching_passages();
        let mut reciprocal_ranks = vec![0.0; passages.len()];
        let mut rank = 0;
        for tied in order.chunk_by(|a, b| relevance.scores[*a] == relevance.scores[*b]) {
            rank += tied.len();
            tied.iter().for_each(|index| reciprocal_ranks[*index] = 1.0 / (rank as f32).sqrt());
        }
        let peaks: Vec<f32> = relevance.scores.iter().map(|score| score.powi(3)).collect();
        let (near, far) = (decay_neighbors(&peaks, 0.5), decay_neighbors(&peaks, 0.9));
        let section_peaks = self.maximize_by_section(&peaks);
        let term_scores = self.score_per_term();
        let closest = scale_to_maximum(
            passages.iter().map(|passage| relevance.weigh_closest_terms(passage.pieces.clone())).collect(),
        );
        let is_source = matches!(self.content_type, ContentType::Source(_));
        let calls = self.score_call_neighbors(if is_source { &order } else { &[] });
        let [similarities, rarities] = match self.provenance.log {
            Some(log) => {
                [vec![0.0; passages.len()], passages.iter().map(|passage| log.novelty[passage.pieces.start]).collect()]
            }
            None => self.compare_vocabularies(&order),
        };
        let log_signals = self.provenance.log.map(|log| LogSignals::new(self, log, tuning));
        let total_weight = relevance.sum_weights(relevance.present).max(f32::MIN_POSITIVE);
        let max_weight = (passages.len() as f32 + 1.0).ln();
        let best_term_count = self.count_best_terms().max(f32::MIN_POSITIVE);
        let literals = intent.build_term_mask(|term| term.is_literal && term.role == Role::Subject);
        let top_terms = order.first().map_or(0, |top| relevance.evidence[*top].merge_matches().exact);
        let get_key =
            |index: usize| Some(&outline.sections[passages[index].section?].name).filter(|name| !name.is_empty());
        let top_key = order.first().and_then(|top| get_key(*top));
        let requests_tests = intent.terms.iter().any(|term| term.word.starts_with("test"));
        let is_test_section: Vec<bool> = (outline.sections.iter())
            .map(|section| !requests_tests && ["test", "Test", "spec"].iter().any(|word| section.name.contains(word)))
            .collect();
        let score_features = tuning.model.bind_ranker(query_features);
        let copy_counts = self.count_boilerplate_copies();
        let mut features = Vec::new();
        let score_passage = |index: usize| {
            let (pieces, section) = (passages[index].pieces.clone(), passages[index].section);
            let evidence @ Evidence { own, title: (title, title_fraction), ancestors, .. } = &relevance.evidence[index];
            let text = self.get_passage_text(index);
            let compute_fraction = |matched| relevance.sum_weights(matched) / total_weight;
            let matching_lines =
                relevance.line_matches[pieces.clone()].iter().filter(|line| line.exact & relevance.subject != 0);
            let mut enclosing =
                outline.iter_ancestors(pieces.start).filter(|section| outline.sections[*section].pieces != pieces);
            let parent = enclosing.next();
            let is_comment = ["//", "/*", "* ", "# "].iter().any(|start| text.trim_start().starts_with(start));
            features.clear();
            features.extend([
                ("score", relevance.scores[index]),
                ("peak_score", peaks[index]),
                ("reciprocal_rank", reciprocal_ranks[index]),
                ("per_term_score", term_scores[index]),
                ("closest_terms", closest[index]),
                ("own_weight", compute_fraction(*own)),
                ("title_weight", compute_fraction(*title)),
                ("title_fraction", *title_fraction),
                ("ancestor_weight", compute_fraction(*ancestors)),
                ("weight_beyond_top", compute_fraction(own.exclude_terms(top_terms))),
                ("rarest_term", relevance.iter_weights(*own).fold(0.0, f32::max) / max_weight),
                ("subject_coverage", relevance.count_subject_terms(evidence.merge_matches()) / best_term_count),
                ("has_exact_term", f32::from(own.exact & relevance.subject != 0)),
                ("has_literal", f32::from(own.exact & literals != 0)),
                ("matching_line_count", 2.0 * scale_count(matching_lines.count() as f32)),
                ("is_named", f32::from(self.is_named[pieces.start])),
                ("is_callee", calls[index][0]),
                ("is_caller", calls[index][1]),
                ("similarity_to_top", similarities[index]),
                ("has_top_key", f32::from(top_key.is_some() && get_key(index) == top_key)),
                ("follows_match", near[index][0]),
                ("precedes_match", near[index][1]),
                ("follows_distant_match", far[index][0]),
                ("precedes_distant_match", far[index][1]),
                ("parent_peak", parent.map_or(0.0, |parent| section_peaks[parent])),
                (
                    "small_parent_peak",
                    parent.map_or(0.0, |parent| {
                        section_peaks[parent] * 40.0 / (40.0 + outline.sections[parent].pieces.len() as f32)
                    }),
                ),
                ("size", 2.0 * scale_count(text.len() as f32 / 20.0)),
                ("word_rarity", rarities[index]),
                (
                    "is_whole_section",
                    f32::from(section.is_some_and(|section| outline.sections[section].pieces == pieces)),
                ),
                ("is_top_level", f32::from(parent.is_none() && !outline.sections.is_empty())),
                ("is_comment", f32::from(is_comment && section.is_none_or(|section| !outline.is_leaf(section)))),
                (
                    "is_unrequested_test",
                    f32::from(outline.iter_ancestors(pieces.start).any(|section| is_test_section[section])),
                ),
                ("near_start", 3.0 / (3.0 + index as f32)),
                ("near_end", 3.0 / (2.0 + (passages.len() - index) as f32)),
            ]);
            features.extend(LogSignals::list_features(log_signals.as_ref(), pieces.start));
            if let Some(observer) = tuning.observer {
                let lines = document.line_number(pieces.start)..=document.line_number(pieces.end - 1);
                observer.observe_passage(lines, query_features, &features);
            }
            // The copies of a template divide the share of one passage.
            score_features(&features) - if copy_counts[index] > 1 { (copy_counts[index] as f32).ln() } else { 0.0 }
        };
        let scores: Vec<f32> = (0..passages.len()).map(score_passage).collect();
        let best = scores.iter().copied().fold(f32::MIN, f32::max);
        let mut spans: Vec<ScoredSpan> = (passages.iter().zip(scores))
            .map(|(passage, score)| ScoredSpan {
                pieces: passage.pieces.clone(),
                probability: (score - best).max(-30.0).exp(),
            })
            .collect();
        normalize_probabilities(&mut spans);
        spans
    }
}

/// Signals for each line of a log.
struct LogSignals<'a> {
    log: &'a Log,
    /// The log scorer's probability that the line explains a failure. Zero if there is no failure to explain.
    failure_shares: Vec<f32>,
    failure_neighbors: Vec<[f32; 2]>,
    is_requested_warning: Vec<bool>,
}

impl<'a> LogSignals<'a> {
    fn new(analysis: &Analysis, log: &'a Log, tuning: Tuning) -> Self {
        let failure_shares: Vec<f32> = match analysis.provenance.has_failed || log.find_failures().next().is_some() {
            true => log.score_failure_lines(&tuning.model).iter().map(|span| span.probability).collect(),
            false => vec![0.0; log.lines.len()],
        };
        let mut is_requested_warning = vec![false; log.lines.len()];
        if analysis.intent.has_cue(Cue::Warning) {
            log.iter_warning_blocks().for_each(|pieces| is_requested_warning[pieces].fill(true));
        }
        let failure_neighbors = decay_neighbors(&scale_to_maximum(failure_shares.clone()), 0.85);
        Self { log, failure_shares, failure_neighbors, is_requested_warning }
    }

    /// Returns zeros if the text is not a log.
    fn list_features(signals: Option<&Self>, line: usize) -> [Feature; LOG_FEATURE_COUNT] {
        let read = |get_value: fn(&Self, usize) -> f32| signals.map_or(0.0, |signals| get_value(signals, line));
        let has_flags = |flags| f32::from(signals.is_some_and(|signals| signals.log.lines[line].has_any(flags)));
        let share = read(|signals, line| signals.failure_shares[line]);
        [
            ("failure_log_share", 2.0 * scale_count(share * 1e6) / 1.5),
            ("failure_share", share.sqrt()),
            ("follows_failure", read(|signals, line| signals.failure_neighbors[line][0])),
            ("precedes_failure", read(|signals, line| signals.failure_neighbors[line][1])),
            ("severity", read(|signals, line| signals.log.severities[line])),
            ("is_failure", read(|signals, line| f32::from(signals.log.lines[line].is_failure()))),
            ("is_requested_warning", read(|signals, line| f32::from(signals.is_requested_warning[line]))),
            ("template_rarity", read(|signals, line| 1.0 / signals.log.template_recurrences[line].total as f32)),
            ("prefix_rarity", read(|signals, line| 1.0 / signals.log.prefix_recurrences[line].total as f32)),
            ("is_duplicate", read(|signals, line| f32::from(signals.log.content_recurrences[line].earlier_count > 0))),
            ("is_warning", has_flags(LineFlags::WARNING)),
            ("is_test_count", has_flags(LineFlags::TEST_COUNT)),
            ("is_passed_test", has_flags(LineFlags::TEST_PASSED)),
            ("is_success", has_flags(LineFlags::PASS)),
            ("is_progress", has_flags(LineFlags::PROGRESS)),
            ("is_wordless", has_flags(LineFlags::WORDLESS)),
        ]
    }
}
