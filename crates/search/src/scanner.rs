//! Finds the identifiers of a text that match the terms of a question.

use std::hash::BuildHasher;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use anyhow::Result;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap};
use thresh_document::words::split_words;

use crate::question::{Term, normalize_name};

/// The length of the shortest abbreviation, and so of the prefix by which a word is found.
const PREFIX_BYTES: usize = 4;
const MAX_CACHED_IDENTIFIERS: usize = 1 << 17;
/// A longer run of letters and digits is encoded data.
const MAX_IDENTIFIER_BYTES: usize = 400;

/// Bit masks of the terms that an identifier matches.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct IdentifierMatch {
    /// The same name, or a word with the same stem.
    pub exact: u64,
    /// A name in another naming style, or a word that is abbreviated or inside a longer word.
    pub partial: u64,
    /// The fraction of the identifier's words that match.
    pub precision: f32,
}

impl IdentifierMatch {
    pub(crate) fn from_mask(exact: u64) -> Self {
        Self { exact, ..Self::default() }
    }

    pub(crate) fn retain_terms(self, mask: u64) -> Self {
        Self { exact: self.exact & mask, partial: self.partial & mask, ..self }
    }

    pub(crate) fn any_mask(self) -> u64 {
        self.exact | self.partial
    }

    /// Returns the index and the strength of each matching term.
    pub(crate) fn iter_terms(self) -> impl Iterator<Item = (usize, f32)> {
        const PARTIAL_STRENGTH: f32 = 0.4;
        let masks = std::iter::successors(Some(self.any_mask()), |mask| Some(mask & mask.wrapping_sub(1)));
        let indices = masks.take_while(|mask| *mask != 0).map(|mask| mask.trailing_zeros() as usize);
        indices.map(move |index| (index, if self.exact >> index & 1 == 1 { 1.0 } else { PARTIAL_STRENGTH }))
    }
}

/// The buffers of one thread.
#[derive(Default)]
pub(crate) struct ScanState {
    lowercase: Vec<u8>,
    identifiers: FxHashMap<u64, IdentifierMatch>,
    words: FxHashMap<u64, (u64, u64)>,
}

pub(crate) struct Scanner<'q> {
    terms: &'q [Term],
    prefixes: AhoCorasick,
    stemmer: Stemmer,
    pub name_mask: u64,
}

impl<'q> Scanner<'q> {
    pub(crate) fn new(terms: &'q [Term]) -> Result<Self> {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut prefixes = Vec::new();
        for term in terms {
            let text = term.text.to_ascii_lowercase();
            if term.is_name {
                prefixes.push(text);
            } else if text.is_ascii() {
                let common_length = text.bytes().zip(term.key.bytes()).take_while(|(a, b)| a == b).count();
                prefixes.push(text[..common_length.clamp(2, PREFIX_BYTES).min(text.len())].to_owned());
            } else {
                let (first, rest) = text.split_at(text.ceil_char_boundary(1));
                prefixes.extend([first.to_uppercase() + rest, text.to_uppercase(), text]);
            }
        }
        let mut builder = AhoCorasick::builder();
        let prefixes = builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::DFA)).build(prefixes)?;
        let name_mask = (0..).zip(terms).map(|(index, term)| u64::from(term.is_name) << index).sum();
        Ok(Self { terms, prefixes, stemmer, name_mask })
    }

    /// Calls `on_match` with the byte range of each matching identifier of `text`, in order.
    pub(crate) fn scan_text(
        &self,
        state: &mut ScanState,
        text: &[u8],
        mut on_match: impl FnMut(Range<usize>, IdentifierMatch),
    ) {
        state.lowercase.clear();
        state.lowercase.extend(text.iter().map(u8::to_ascii_lowercase));
        if state.identifiers.len() > MAX_CACHED_IDENTIFIERS {
            state.identifiers.clear();
            state.words.clear();
        }
        let mut end = 0;
        while let Some(found) = self.prefixes.find(Input::new(&state.lowercase).range(end..)) {
            let start = found.start() - text[end..found.start()].iter().rev().take_while(is_identifier_byte).count();
            end = found.end() + text[found.end()..].iter().take_while(is_identifier_byte).count();
            let identifier = &text[start..end];
            let key = FxBuildHasher.hash_one(identifier);
            let matched = state.identifiers.get(&key).copied().unwrap_or_else(|| {
                let matched = self.match_identifier(state, &String::from_utf8_lossy(identifier));
                state.identifiers.insert(key, matched);
                matched
            });
            if matched.any_mask() != 0 {
                on_match(start..end, matched);
            }
        }
    }

    /// Matches an identifier, a file name or a directory.
    pub(crate) fn match_identifier(&self, state: &mut ScanState, identifier: &str) -> IdentifierMatch {
        let mut matched = IdentifierMatch::default();
        if !identifier.is_ascii() {
            let lowercase = identifier.to_lowercase();
            for (index, term) in self.terms.iter().enumerate().filter(|(_, term)| !term.text.is_ascii()) {
                matched.exact |= u64::from(lowercase.contains(&term.text)) << index;
            }
        } else if identifier.len() > MAX_IDENTIFIER_BYTES {
            return matched;
        }
        let (mut word_count, mut matched_count) = (0.0, 0.0);
        for word in split_words(identifier) {
            let match_word = || self.match_word(&identifier[word.start..word.end].to_ascii_lowercase());
            let (exact, partial) = *state.words.entry(word.key).or_insert_with(match_word);
            (matched.exact, matched.partial) = (matched.exact | exact, matched.partial | partial);
            word_count += 1.0;
            matched_count += if exact | partial != 0 { 1.0 } else { 0.0 };
        }
        matched.precision = matched_count / f32::max(word_count, 1.0);
        if self.name_mask != 0 {
            let normalized = normalize_name(identifier);
            for (index, term) in self.terms.iter().enumerate().take_while(|(_, term)| term.is_name) {
                matched.partial |= u64::from(normalized == term.key) << index;
                matched.exact |= u64::from(identifier == term.text) << index;
            }
        }
        matched
    }

    /// Returns the masks of exact and partial matches.
    fn match_word(&self, word: &str) -> (u64, u64) {
        let (mut exact, mut partial) = (0, 0);
        for (index, term) in self.terms.iter().enumerate() {
            let stem = &term.key;
            if term.is_name {
                // `etag` in `spec_etag` stands for `ETag`.
                partial |= u64::from(word == stem && split_words(&term.text).count() > 1) << index;
                continue;
            }
            let common_length = word.bytes().zip(term.text.bytes()).take_while(|(a, b)| a == b).count();
            if word == term.text || common_length >= 2 && self.stemmer.stem(word) == *stem {
                exact |= 1 << index;
            }
            let is_abbreviation = common_length == word.len() && common_length >= PREFIX_BYTES - 1 && stem.len() > 5;
            let is_compound = stem.len() >= PREFIX_BYTES && word.contains(stem);
            partial |= u64::from(is_abbreviation || is_compound || common_length >= 6) << index;
        }
        (exact, partial)
    }
}

fn is_identifier_byte(byte: &&u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}
