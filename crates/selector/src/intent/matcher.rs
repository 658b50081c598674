//! Matches the terms of an intent against lines of text.

use rustc_hash::FxHashMap;
use thresh_document::words::split_words;

use super::vocabulary::stem_word;
use super::{Intent, Term};

/// Bounds the memory of the word cache while a large input is streamed.
const MAX_CACHED_WORDS: usize = 1 << 14;

/// Bit masks of the terms that a text contains, by match level.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TermMatches {
    pub exact: u32,
    /// Abbreviated, or inside a longer word.
    pub partial: u32,
    /// Matched by a word of similar meaning.
    pub related: u32,
}

impl TermMatches {
    pub(crate) fn any_mask(self) -> u32 {
        self.exact | self.partial | self.related
    }

    /// The mask of exact and partial matches.
    pub(crate) fn direct_mask(self) -> u32 {
        self.exact | self.partial
    }

    pub(crate) fn exclude_terms(self, terms: u32) -> TermMatches {
        TermMatches { exact: self.exact & !terms, partial: self.partial & !terms, related: self.related & !terms }
    }

    pub(crate) fn or(self, other: TermMatches) -> TermMatches {
        TermMatches {
            exact: self.exact | other.exact,
            partial: self.partial | other.partial,
            related: self.related | other.related,
        }
    }
}

pub(crate) fn iter_set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}

pub(crate) struct Matcher<'i> {
    terms: &'i [Term],
    stems: FxHashMap<&'i str, TermMatches>,
    /// Marks the two-letter prefixes of `stems`. Other words skip the stemmer, which halves the matching time.
    prefix_filter: Vec<bool>,
    /// Lowercase strings that are matched verbatim.
    literals: Vec<(&'i str, TermMatches)>,
    cache: FxHashMap<u64, TermMatches>,
    lowercase: String,
}

impl<'i> Matcher<'i> {
    pub(crate) fn new(intent: &'i Intent) -> Matcher<'i> {
        let (mut stems, mut literals) = (FxHashMap::<&str, TermMatches>::default(), Vec::new());
        for (bit, term) in (0..).zip(&intent.terms) {
            let (exact, related) = (
                TermMatches { exact: 1 << bit, ..TermMatches::default() },
                TermMatches { related: 1 << bit, ..TermMatches::default() },
            );
            if term.is_literal {
                literals.push((term.word.as_str(), exact));
                continue;
            }
            let same = [&term.stem].into_iter().chain(&term.synonyms).map(|word| (word, exact));
            for (word, matched) in same.chain(term.related.iter().map(|word| (word, related))) {
                if word.is_ascii() {
                    stems.entry(word).and_modify(|known| *known = known.or(matched)).or_insert(matched);
                } else {
                    literals.push((word, matched));
                }
            }
        }
        let mut prefix_filter = vec![false; 1 << 10];
        stems.keys().for_each(|stem| prefix_filter[hash_prefix(stem)] = true);
        let cache = FxHashMap::default();
        literals.sort_by_key(|(literal, _)| !literal.is_ascii());
        Matcher { terms: &intent.terms, stems, prefix_filter, literals, cache, lowercase: String::new() }
    }

    pub(crate) fn match_text(&mut self, text: &str) -> TermMatches {
        let mut matched = TermMatches::default();
        for word in split_words(text) {
            let word_matches = self.cache.get(&word.key).copied().unwrap_or_else(|| {
                let word_matches = self.match_word(&text[word.start..word.end]);
                if self.cache.len() == MAX_CACHED_WORDS {
                    self.cache.clear();
                }
                self.cache.insert(word.key, word_matches);
                word_matches
            });
            matched = matched.or(word_matches);
        }
        let is_ascii = text.is_ascii();
        let mut literals = self.literals.iter().take_while(|(literal, _)| !is_ascii || literal.is_ascii()).peekable();
        if literals.peek().is_some() {
            let lowercase = text.to_lowercase();
            matched = literals
                .filter(|(literal, _)| contains_literal(&lowercase, literal))
                .fold(matched, |all, (_, matched)| all.or(*matched));
        }
        matched
    }

    fn match_word(&mut self, word: &str) -> TermMatches {
        word.clone_into(&mut self.lowercase);
        self.lowercase.make_ascii_lowercase();
        let word = self.lowercase.as_str();
        let known = self.prefix_filter[hash_prefix(word)].then(|| self.stems.get(stem_word(word).as_str())).flatten();
        let mut matched = known.copied().unwrap_or_default();
        if word.len() >= 3 && !word.starts_with(|c: char| c.is_ascii_digit()) {
            for (bit, term) in (0..).zip(self.terms).filter(|(_, term)| !term.is_literal) {
                let common_prefix_length = word.bytes().zip(term.word.bytes()).take_while(|(a, b)| a == b).count();
                let is_abbreviation = common_prefix_length == word.len()
                    && term.word.len() > common_prefix_length + 1
                    && (common_prefix_length > 3 || term.word.len() > 6);
                let is_compound = term.stem.len() >= 4 && word.len() > term.stem.len() + 1 && word.contains(&term.stem);
                matched.partial |= u32::from(is_abbreviation || is_compound || common_prefix_length >= 6) << bit;
            }
        }
        matched
    }
}

fn hash_prefix(word: &str) -> usize {
    word.bytes().take(2).fold(0, |pair, letter| pair << 5 | usize::from(letter & 31))
}

/// Returns true if `literal` occurs in `text` other than inside a longer number: `1.2` does not match `1.25`.
fn contains_literal(text: &str, literal: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    text.contains(literal)
        && text.match_indices(literal).any(|(offset, _)| {
            !(literal.starts_with(is_digit) && text[..offset].ends_with(is_digit)
                || literal.ends_with(is_digit) && text[offset + literal.len()..].starts_with(is_digit))
        })
}
