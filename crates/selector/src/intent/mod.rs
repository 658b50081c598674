//! Parses an intent into search terms and cues about its scope.

mod breadth;
mod matcher;
mod scope;
mod vocabulary;

use std::ops::Range;

use thresh_document::words::{is_identifier_character, split_words};

pub(crate) use matcher::{Matcher, TermMatches, iter_set_bits};
pub(crate) use vocabulary::Cue;
use vocabulary::{Phrase, stem_word};

/// A [`TermMatches`] has one bit for each term.
const MAX_TERMS: usize = 32;
const MAX_INTENT_BYTES: usize = 2000;

pub(crate) struct Intent {
    pub terms: Vec<Term>,
    /// Identifiers in their original case: `max_depth`, `WalkBuilder`, `res.send`.
    pub names: Vec<String>,
    cues: Vec<(Cue, Range<usize>)>,
    /// The normalized intent. The ranges in `cues` are byte offsets into it.
    phrase: Phrase,
    /// The log odds, from the wording alone, that the intent requires the full text.
    pub breadth: Option<f32>,
    /// The first clause is exactly "all" or a synonym.
    starts_with_all: bool,
}

/// One search term.
#[derive(Default)]
pub(crate) struct Term {
    pub word: String,
    pub stem: String,
    /// Matched verbatim, not word by word: an identifier, a version, or a non-ASCII word.
    pub is_literal: bool,
    /// Equivalent stems: translations, or two words of the intent concatenated.
    synonyms: Vec<String>,
    related: Vec<String>,
    pub role: Role,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// Identifies the requested part of the text.
    #[default]
    Subject,
    /// Applies to any text: `function`, `style`, `understand`.
    Generic,
    /// Refers to the outcome of a run: `fail`, `build`, `tests`. Outside logs it acts as a subject.
    Outcome,
}

impl Intent {
    pub(crate) fn new(text: &str) -> Intent {
        let text = &text[..text.floor_char_boundary(MAX_INTENT_BYTES)];
        let phrase = Phrase::new(text);
        let stems: Vec<String> = phrase.list_words().map(|(_, word)| stem_word(word)).collect();
        let breadth = breadth::predict_log_odds(&stems);
        // The tool descriptions suggest "all", which a reason may follow.
        let first_clause = text
            .split([',', ':', ';', '(', '.', '—', '–'])
            .next()
            .and_then(|start| start.split(" - ").next())
            .unwrap_or_default();
        let starts_with_all = ["all", "everything", "full", "none"]
            .iter()
            .any(|word| first_clause.trim().trim_matches(['"', '\'']).eq_ignore_ascii_case(word));
        let mut intent =
            Intent { terms: Vec::new(), names: Vec::new(), cues: phrase.find_cues(), phrase, breadth, starts_with_all };
        for literal in extract_literals(text) {
            let word = literal.to_lowercase();
            if !vocabulary::is_product_name(&word) {
                let is_version = literal.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
                if !is_version && !literal.contains(['-', '/', ' ']) {
                    intent.names.push(literal.to_owned());
                }
                intent.add_term(Term { word, is_literal: true, ..Term::default() });
            }
        }
        intent.add_words();
        vocabulary::add_related_words(&intent.phrase, &mut intent.terms);
        intent.terms.truncate(MAX_TERMS);
        intent
    }

    fn add_words(&mut self) {
        let words: Vec<(Range<usize>, String)> =
            self.phrase.list_words().map(|(range, word)| (range, word.to_owned())).collect();
        let (is_full_text_task, requests_detail) = (self.is_full_text_task(), self.has_cue(Cue::Detail));
        for (index, (range, word)) in words.iter().enumerate() {
            let overlaps_cue = |requested: &[Cue]| {
                self.cues.iter().any(|(cue, cue_range)| {
                    requested.contains(cue) && cue_range.start < range.end && range.start < cue_range.end
                })
            };
            if overlaps_cue(&[Cue::StopWord]) || word.chars().count() < 2 {
                continue;
            }
            let role = match () {
                () if overlaps_cue(&[Cue::Failure, Cue::Outcome]) => Role::Outcome,
                () if overlaps_cue(&[
                    Cue::Generic,
                    Cue::Text,
                    Cue::Quantifier,
                    Cue::Comprehension,
                    Cue::Everything,
                    Cue::Detail,
                ]) =>
                {
                    Role::Generic
                }
                () if (is_full_text_task && overlaps_cue(&[Cue::FullTextTask]))
                    || (!requests_detail && overlaps_cue(&[Cue::Language])) =>
                {
                    Role::Generic
                }
                () => Role::Subject,
            };
            let joined = words
                .get(index + 1)
                .into_iter()
                .flat_map(|(_, next)| [word, &stem_word(word)].map(|first| stem_word(&format!("{first}{next}"))));
            let is_literal = !word.is_ascii();
            let stem = stem_word(word);
            self.add_term(Term {
                word: if is_literal { stem.clone() } else { word.clone() },
                stem,
                is_literal,
                synonyms: joined.collect(),
                role,
                ..Term::default()
            });
        }
    }

    fn add_term(&mut self, term: Term) {
        let is_known = |known: &Term| {
            known.is_literal == term.is_literal
                && (known.word == term.word || (!term.is_literal && known.stem == term.stem))
        };
        if !self.terms.iter().any(is_known) {
            self.terms.push(term);
        }
    }

    /// Returns the mask of the terms for which `predicate` is true.
    pub(crate) fn build_term_mask(&self, predicate: impl Fn(&Term) -> bool) -> u32 {
        (0..).zip(&self.terms).filter(|(_, term)| predicate(term)).map(|(bit, _)| 1 << bit).sum()
    }

    fn find_cue_ranges(&self, requested: Cue) -> impl Iterator<Item = &Range<usize>> {
        self.cues.iter().filter(move |(cue, _)| *cue == requested).map(|(_, range)| range)
    }

    pub(crate) fn has_cue(&self, cue: Cue) -> bool {
        self.find_cue_ranges(cue).next().is_some()
    }

    pub(crate) fn has_subject(&self) -> bool {
        self.terms.iter().any(|term| term.role == Role::Subject)
    }

    /// Returns true if the intent asks for all, any or which, or whether something is so.
    pub(crate) fn is_exhaustive(&self) -> bool {
        self.has_cue(Cue::Quantifier) || self.has_cue(Cue::Enumeration)
    }

    /// Returns true if the intent starts with a question word.
    pub(crate) fn is_question(&self) -> bool {
        self.find_cue_ranges(Cue::Question)
            .any(|range| self.phrase.count_words_between(0, range.start) <= 1 || !self.phrase.is_spaced(range))
    }
}

/// Returns the substrings of `text` to match verbatim: quotations, identifiers, versions and paths.
fn extract_literals(text: &str) -> impl Iterator<Item = &str> {
    let quoted = ['`', '"']
        .into_iter()
        .flat_map(|quote| text.split(quote).skip(1).step_by(2))
        .map(|inner| inner.trim().trim_end_matches("()"));
    let is_inner = |c: char| (c.is_ascii() && is_identifier_character(c)) || matches!(c, '.' | ':' | '-' | '/' | '(');
    let identifiers = text.split(move |c| !is_inner(c)).filter_map(|token| {
        let token = token.trim_start_matches(['(', '.', ':']);
        let (token, is_called) = token.split_once('(').map_or((token, false), |(name, rest)| (name, rest != "s"));
        let token = token.trim_end_matches(['.', ':', '-', '/']);
        let is_camel_case =
            token.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let is_compound = split_words(token).count() > 1
            && (token.contains(['.', ':']) || token.contains(|c: char| c.is_ascii_digit()));
        let is_code = is_called || is_camel_case || is_compound || token.contains('_') || token.starts_with("--");
        (is_code && !matches!(token, "e.g" | "i.e")).then_some(token)
    });
    quoted.chain(identifiers).filter(|literal| (2..80).contains(&literal.len()))
}
