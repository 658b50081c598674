//! The named features of a query and of each passage, which are the inputs of the ranker and of the gate.
//!
//! Run `eval/train.py` after any change, because the weights depend on the order and the meaning of the features.

mod context;
mod passage;

use thresh_document::{ContentType, Document, Outline, Passage, split_passages};

use crate::intent::{Cue, Intent, Matcher, Role};
use crate::log::Log;
use crate::model::Feature;
use crate::relevance::Relevance;

/// What is known about a text besides its content.
#[derive(Clone, Copy, Default)]
pub(crate) struct Provenance<'a> {
    pub path: Option<&'a str>,
    pub log: Option<&'a Log>,
    pub has_failed: bool,
    /// The command is a known build tool or test runner.
    pub is_build: bool,
}

/// A document whose passages are matched against an intent.
pub(crate) struct Analysis<'a> {
    document: &'a Document,
    outline: &'a Outline,
    content_type: ContentType,
    intent: &'a Intent,
    provenance: Provenance<'a>,
    passages: Vec<Passage>,
    pub relevance: Relevance,
    /// True for each piece of a section whose identifier the intent contains.
    is_named: Vec<bool>,
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(
        document: &'a Document,
        outline: &'a Outline,
        content_type: ContentType,
        intent: &'a Intent,
        provenance: Provenance<'a>,
    ) -> Self {
        let outcome_terms = intent.build_term_mask(|term| term.role == Role::Outcome);
        let term_masks = match provenance.log {
            // The log scorer already accounts for words such as "error".
            Some(_) if provenance.has_failed && intent.has_cue(Cue::Failure) => [outcome_terms, 0],
            Some(_) => [0, outcome_terms],
            None => [0, Matcher::new(intent).match_text(provenance.path.and_then(extract_topic).unwrap_or("")).exact],
        };
        let passages = split_passages(document, outline, content_type);
        let relevance = Relevance::new(document, outline, content_type, &passages, intent, term_masks);
        let mut is_named = vec![false; document.len()];
        for pieces in crate::definitions::find_named_sections(document, outline, content_type, intent) {
            is_named[pieces].fill(true);
        }
        Self { document, outline, content_type, intent, provenance, passages, relevance, is_named }
    }

    /// Returns the largest weighted number of subject terms in one passage.
    fn count_best_terms(&self) -> f32 {
        let counts =
            self.relevance.evidence.iter().map(|passage| self.relevance.count_subject_terms(passage.merge_matches()));
        counts.fold(0.0, f32::max)
    }

    /// Returns true if the intent gives the name of a section, as an identifier or as most of its subject terms.
    pub(crate) fn targets_section(&self) -> bool {
        let Relevance { evidence, subject, .. } = &self.relevance;
        let is_described = |(title, fraction): (crate::intent::TermMatches, f32)| {
            let terms = title.exact & subject;
            let passage_count =
                || evidence.iter().filter(|passage| passage.merge_matches().exact & terms == terms).count();
            fraction == 1.0
                && terms != 0
                && terms.count_ones() * 3 >= subject.count_ones() * 2
                && passage_count() <= 3.max(evidence.len() / 8)
        };
        let names_function = self.is_named.contains(&true)
            && self
                .intent
                .names
                .iter()
                .any(|name| !crate::definitions::strip_qualifier(name).starts_with(char::is_uppercase));
        !self.intent.has_cue(Cue::TextReference)
            && (names_function || evidence.iter().any(|passage| is_described(passage.title)))
    }

    /// Returns the features that all passages share.
    pub(crate) fn list_query_features(&self) -> Vec<Feature> {
        let Self { intent, relevance, content_type, provenance, .. } = self;
        let subject_count = relevance.subject.count_ones() as f32;
        let divide_by_subject = |count: f32| count / subject_count.max(1.0);
        let best_term_count = self.count_best_terms();
        let total_score: f32 = relevance.scores.iter().map(|score| score.powi(4)).sum();
        let title_terms = relevance.evidence.iter().map(|passage| relevance.count_subject_terms(passage.title.0));
        let has_cue = |cue| f32::from(intent.has_cue(cue));
        let is_type = |expected| f32::from(*content_type == expected);
        let is_failed_log = provenance.log.is_some() && provenance.has_failed;
        vec![
            ("is_source", f32::from(matches!(content_type, ContentType::Source(_)))),
            ("is_log", is_type(ContentType::Log)),
            ("is_structured", is_type(ContentType::Json) + is_type(ContentType::Config)),
            ("is_prose", is_type(ContentType::Prose)),
            ("is_diff", is_type(ContentType::Diff)),
            ("is_list", is_type(ContentType::Search) + is_type(ContentType::Listing)),
            ("is_table", is_type(ContentType::Table)),
            ("is_failed_log", f32::from(is_failed_log)),
            ("is_build", f32::from(provenance.is_build)),
            ("ends_with_success", f32::from(provenance.log.is_some_and(Log::ends_with_success))),
            ("passage_count", scale_count(self.passages.len() as f32)),
            ("text_size", scale_count(self.document.slice_text(self.document.indices()).len() as f32 / 100.0)),
            ("subject_term_count", subject_count.min(12.0) / 6.0),
            ("has_no_subject", f32::from(relevance.subject == 0)),
            ("present_term_fraction", divide_by_subject(relevance.count_subject_terms(relevance.present))),
            ("best_term_fraction", divide_by_subject(best_term_count)),
            ("best_term_count", best_term_count.min(6.0) / 4.0),
            ("best_title_fraction", divide_by_subject(title_terms.fold(0.0, f32::max))),
            ("score_spread", 2.0 * scale_count(total_score)),
            ("has_identifier", f32::from(!intent.names.is_empty())),
            ("has_named_section", f32::from(self.is_named.contains(&true))),
            ("targets_section", f32::from(self.targets_section())),
            ("breadth", intent.breadth.map_or(0.0, |log_odds| (log_odds / 3.0).clamp(-1.0, 1.0))),
            ("is_broad", intent.breadth.map_or(0.0, |log_odds| (log_odds + 0.5).clamp(0.0, 2.0) / 2.0)),
            ("is_question", f32::from(intent.is_question())),
            ("is_exhaustive", f32::from(intent.is_exhaustive())),
            ("has_inquiry_cue", has_cue(Cue::Inquiry).max(has_cue(Cue::Detail))),
            ("has_text_cue", has_cue(Cue::TextReference).max(has_cue(Cue::Text))),
            ("has_task_cue", has_cue(Cue::FullTextTask).max(has_cue(Cue::Comprehension)).max(has_cue(Cue::Opinion))),
            ("has_definition_cue", has_cue(Cue::Definition)),
            ("has_aggregate_cue", has_cue(Cue::Aggregate).max(has_cue(Cue::Negation))),
            ("has_usage_cue", has_cue(Cue::Usage)),
            ("asks_log_for_failure", has_cue(Cue::Failure) * is_type(ContentType::Log)),
            ("asks_log_for_outcome", has_cue(Cue::Outcome) * is_type(ContentType::Log)),
            ("asks_log_for_warnings", has_cue(Cue::Warning) * is_type(ContentType::Log)),
        ]
    }
}

/// Maps a count to about 0 to 1, logarithmically.
fn scale_count(count: f32) -> f32 {
    if count == 0.0 { 0.0 } else { (1.0 + count).ln() / 8.0 }
}

/// Returns the word of `path` that describes the whole file: `router` for router.js and router/index.js.
fn extract_topic(path: &str) -> Option<&str> {
    let mut names = path.rsplit(['/', '\\']).filter_map(|name| name.split('.').next());
    names.find(|name| !["index", "mod", "lib", "main", "__init__", "src"].contains(name))
}
