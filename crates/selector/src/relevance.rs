//! Matches the terms of an intent against passages, and scores the passages with BM25.

use std::ops::Range;

use thresh_document::words::split_words;
use thresh_document::{ContentType, Document, Outline, Passage, Section};

use crate::intent::{Intent, Matcher, Role, TermMatches, iter_set_bits};

/// The weights of an exact match, a partial match and a match of a related word.
const MATCH_WEIGHTS: [f32; 3] = [1.0, 0.6, 0.5];
/// The weight of a term that discriminates poorly between passages.
pub(crate) const WEAK_TERM_WEIGHT: f32 = 0.25;

/// Term matches by their location relative to one passage.
pub(crate) struct Evidence {
    pub own: TermMatches,
    /// Matches in the title of its section, and the fraction of the title's words that match.
    pub title: (TermMatches, f32),
    /// Matches in the titles of all enclosing sections.
    pub ancestors: TermMatches,
    /// Matches anywhere in the long definition of which the passage is a paragraph.
    pub siblings: TermMatches,
}

impl Evidence {
    pub(crate) fn merge_matches(&self) -> TermMatches {
        self.own.or(self.ancestors).or(self.siblings)
    }
}

pub(crate) struct Relevance {
    pub line_matches: Vec<TermMatches>,
    pub evidence: Vec<Evidence>,
    /// The score of each passage, relative to the best.
    pub scores: Vec<f32>,
    /// The mask of the terms that identify the requested part.
    pub subject: u32,
    /// The terms that match anywhere in the text.
    pub present: TermMatches,
    /// The inverse document frequency of each term, by match level.
    term_weights: Vec<[f32; 3]>,
}

impl Relevance {
    /// `ignored` is the mask of terms to exclude, and `weak_terms` of terms to downweight.
    pub(crate) fn new(
        document: &Document,
        outline: &Outline,
        content_type: ContentType,
        passages: &[Passage],
        intent: &Intent,
        [ignored, weak_terms]: [u32; 2],
    ) -> Relevance {
        let mut matcher = Matcher::new(intent);
        let has_terms = intent.build_term_mask(|_| true) & !ignored != 0;
        let mut find = |text: &str| matcher.match_text(if has_terms { text } else { "" }).exclude_terms(ignored);
        let line_matches: Vec<TermMatches> = document.iter_texts().map(&mut find).collect();
        let evidence = collect_evidence(outline, content_type, passages, &line_matches, find);
        let present = evidence.iter().fold(TermMatches::default(), |all, passage| all.or(passage.own));
        let weak_terms = weak_terms | intent.build_term_mask(|term| term.role == Role::Generic);
        // An absent non-ASCII term is an untranslated word.
        let untranslated = intent.build_term_mask(|term| !term.word.is_ascii()) & !present.exact;
        let subject = intent.build_term_mask(|_| true) & !(ignored | weak_terms | untranslated);
        let weigh_term = |term: usize| {
            let passage_counts = count_matches(evidence.iter().map(|passage| passage.own), term);
            let weight = if weak_terms >> term & 1 == 1 { WEAK_TERM_WEIGHT } else { 1.0 };
            [0, 1, 2].map(|level| {
                weight * MATCH_WEIGHTS[level] * ((evidence.len() as f32 + 1.0) / (passage_counts[level] + 0.5)).ln()
            })
        };
        let term_weights = (0..intent.terms.len()).map(weigh_term).collect();
        let mut relevance = Relevance { line_matches, evidence, scores: Vec::new(), subject, present, term_weights };
        let mean_bytes = document.slice_text(document.indices()).len() as f32 / passages.len() as f32;
        let score = |(passage, evidence): (&Passage, &Evidence)| {
            let relative_size = document.slice_text(passage.pieces.clone()).len() as f32 / mean_bytes;
            relevance.score_passage(passage.pieces.clone(), evidence, relative_size)
        };
        relevance.scores = scale_to_maximum(passages.iter().zip(&relevance.evidence).map(score).collect());
        relevance
    }

    pub(crate) fn iter_weights(&self, matched: TermMatches) -> impl Iterator<Item = f32> {
        iter_set_bits(matched.any_mask()).map(move |term| self.term_weights[term][get_match_level(matched, term)])
    }

    pub(crate) fn sum_weights(&self, matched: TermMatches) -> f32 {
        self.iter_weights(matched).sum()
    }

    /// Returns the number of subject terms in `matched`, weighted by match level.
    pub(crate) fn count_subject_terms(&self, matched: TermMatches) -> f32 {
        iter_set_bits(matched.any_mask() & self.subject).map(|term| MATCH_WEIGHTS[get_match_level(matched, term)]).sum()
    }

    /// Returns the largest weight of the terms on two adjacent `pieces`.
    pub(crate) fn weigh_closest_terms(&self, pieces: Range<usize>) -> f32 {
        let pairs = self.line_matches[pieces.clone()].windows(pieces.len().min(2));
        pairs.map(|pair| self.sum_weights(pair[0].or(pair[pair.len() - 1]))).fold(0.0, f32::max)
    }

    /// Returns BM25 over `pieces`, plus bonuses for terms on adjacent lines, in titles and in sibling paragraphs.
    fn score_passage(&self, pieces: Range<usize>, evidence: &Evidence, relative_size: f32) -> f32 {
        let Evidence { own, title: (title, title_fraction), ancestors, siblings } = *evidence;
        let compute_bm25 = |term: usize| {
            let counts = count_matches(self.line_matches[pieces.clone()].iter().copied(), term);
            let saturate = |count: f32| 2.0 * count / (count + 0.45 + 0.55 * relative_size);
            (0..3).map(|level| self.term_weights[term][level] * saturate(counts[level])).fold(0.0, f32::max)
        };
        iter_set_bits(own.any_mask()).map(compute_bm25).sum::<f32>()
            + 0.4 * self.weigh_closest_terms(pieces.clone())
            + (0.3 + 0.6 * title_fraction) * self.sum_weights(title)
            + 0.7 * self.sum_weights(ancestors.exclude_terms(own.exact))
            + 0.6 * self.sum_weights(siblings.exclude_terms(own.exact | ancestors.exact))
    }
}

pub(crate) fn scale_to_maximum(mut values: Vec<f32>) -> Vec<f32> {
    let maximum = values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    values.iter_mut().for_each(|value| *value /= maximum);
    values
}

fn collect_evidence(
    outline: &Outline,
    content_type: ContentType,
    passages: &[Passage],
    line_matches: &[TermMatches],
    mut find: impl FnMut(&str) -> TermMatches,
) -> Vec<Evidence> {
    let merge_matches = |pieces: &Range<usize>| {
        line_matches[pieces.clone()].iter().fold(TermMatches::default(), |all, matched| all.or(*matched))
    };
    let is_source = matches!(content_type, ContentType::Source(_));
    let has_titles = is_source || content_type == ContentType::Prose;
    let title = |section: &Section| {
        let matched = if is_source || content_type == ContentType::Json {
            find(&section.name)
        } else {
            merge_matches(&section.heading)
        };
        (matched, (matched.any_mask().count_ones() as f32 / split_words(&section.name).count().max(1) as f32).min(1.0))
    };
    let titles: Vec<(TermMatches, f32)> = outline.sections.iter().map(title).collect();
    let body = |index: usize| {
        (outline.is_leaf(index) && (has_titles || content_type == ContentType::Diff))
            .then(|| merge_matches(&outline.sections[index].pieces))
    };
    let bodies: Vec<Option<TermMatches>> = (0..titles.len()).map(body).collect();
    let evidence = |passage: &Passage| Evidence {
        own: merge_matches(&passage.pieces),
        title: passage.section.filter(|_| has_titles).map(|index| titles[index]).unwrap_or_default(),
        ancestors: outline
            .iter_ancestors(passage.pieces.start)
            .fold(TermMatches::default(), |all, index| all.or(titles[index].0)),
        siblings: passage.section.and_then(|index| bodies[index]).unwrap_or_default(),
    };
    passages.iter().map(evidence).collect()
}

/// Returns the index into [`MATCH_WEIGHTS`] for `term`, which must be in `matched`.
fn get_match_level(matched: TermMatches, term: usize) -> usize {
    [matched.exact, matched.partial].iter().take_while(|mask| *mask >> term & 1 == 0).count()
}

/// Returns, for each match level, how many of `line_matches` contain `term` at that level or a closer one.
fn count_matches(line_matches: impl Iterator<Item = TermMatches>, term: usize) -> [f32; 3] {
    let mut counts = [0.0; 3];
    for matched in line_matches.filter(|matched| matched.any_mask() >> term & 1 == 1) {
        counts[get_match_level(matched, term)..].iter_mut().for_each(|count| *count += 1.0);
    }
    counts
}
