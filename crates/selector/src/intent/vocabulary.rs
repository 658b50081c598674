//! The word lists: `cues.txt` classifies an intent, and `related.txt` expands its terms.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};

use thresh_document::words::split_words;

use super::{Role, Term};

const CUES: &str = include_str!("cues.txt");
const RELATED: &str = include_str!("related.txt");

/// The sections of `cues.txt`, in file order. That file documents each.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Cue {
    StopWord,
    Question,
    Inquiry,
    Detail,
    Everything,
    Quantifier,
    Text,
    Narrowing,
    TextReference,
    FullTextTask,
    Comprehension,
    Generic,
    Language,
    Definition,
    Negation,
    Opinion,
    Failure,
    Outcome,
    Usage,
    Outline,
    Warning,
    Enumeration,
    Aggregate,
}

const SECTIONS: [Cue; 23] = {
    use Cue::*;
    [
        StopWord,
        Question,
        Inquiry,
        Detail,
        Everything,
        Quantifier,
        Text,
        Narrowing,
        TextReference,
        FullTextTask,
        Comprehension,
        Generic,
        Language,
        Definition,
        Negation,
        Opinion,
        Failure,
        Outcome,
        Usage,
        Outline,
        Warning,
        Enumeration,
        Aggregate,
    ]
};

/// An intent in lower case, with identifiers split and one space around each word.
pub(crate) struct Phrase {
    text: String,
    /// Marks the byte trigrams of `text`, so that most list entries are rejected without a search. An Aho-Corasick
    /// automaton would take about 3 ms to build.
    trigram_filter: Vec<bool>,
}

impl Phrase {
    pub(crate) fn new(intent: &str) -> Phrase {
        let mut text = String::from(" ");
        let mut add = |word: &str| text.extend(word.chars().flat_map(char::to_lowercase).chain([' ']));
        // Marks such as the vowel signs of Indic scripts and Thai are not alphanumeric, but belong to their words.
        for token in intent.split(|c: char| !c.is_alphanumeric() && !('\u{300}'..'\u{2000}').contains(&c)) {
            let characters: Vec<char> = token.chars().collect();
            for run in characters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)).map(String::from_iter) {
                if !run.is_ascii() || is_product_name(&run.to_lowercase()) {
                    add(&run);
                } else {
                    split_words(&run).for_each(|word| add(&run[word.start..word.end]));
                }
            }
        }
        let mut trigram_filter = vec![false; 1 << 12];
        text.as_bytes().windows(3).for_each(|bytes| trigram_filter[hash_trigram(bytes)] = true);
        Phrase { text, trigram_filter }
    }

    /// Returns the words with their byte ranges. In scripts without spaces, each character bigram is a word.
    pub(crate) fn list_words(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        let spaces: Vec<usize> = self.text.match_indices(' ').map(|(offset, _)| offset).collect();
        let mut ranges = Vec::new();
        for range in spaces.windows(2).map(|pair| pair[0] + 1..pair[1]) {
            if self.is_spaced(&range) {
                ranges.push(range);
            } else {
                let starts = self.text[range.clone()].char_indices().map(|(offset, _)| range.start + offset);
                let bounds: Vec<usize> = starts.chain([range.end]).collect();
                ranges.extend(bounds.windows(3).map(|window| window[0]..window[2]));
            }
        }
        ranges.into_iter().map(|range| (range.clone(), &self.text[range]))
    }

    pub(crate) fn is_spaced(&self, range: &Range<usize>) -> bool {
        !self.text[range.clone()].starts_with(is_unspaced)
    }

    pub(crate) fn iter_words_between(&self, start: usize, end: usize) -> impl Iterator<Item = &str> {
        self.text[start..end].split_whitespace()
    }

    pub(crate) fn count_words_between(&self, start: usize, end: usize) -> usize {
        self.iter_words_between(start, end).map(|word| 1 + word.chars().filter(|c| is_unspaced(*c)).count() / 3).sum()
    }

    pub(crate) fn find_cues(&self) -> Vec<(Cue, Range<usize>)> {
        let mut found = Vec::new();
        for (cue, section) in SECTIONS.into_iter().zip(CUES.split("\n[").skip(1)) {
            for entry in section.lines().skip(1).filter(|line| !line.starts_with('#')).flat_map(split_entries) {
                self.find_entry(entry, |range| found.push((cue, range)));
            }
        }
        found
    }

    /// Calls `on_match` with the range of each occurrence of `entry`. A final `*` matches any suffix.
    fn find_entry(&self, entry: &str, mut on_match: impl FnMut(Range<usize>)) {
        let word = entry.strip_suffix('*').unwrap_or(entry);
        if !word.as_bytes().windows(3).all(|bytes| self.trigram_filter[hash_trigram(bytes)])
            || !self.text.contains(word)
        {
            return;
        }
        for (start, _) in self.text.match_indices(word) {
            let end = start + word.len();
            let suffix_length = self.text[end..].find(' ').unwrap_or(0);
            if word.starts_with(is_unspaced) {
                on_match(start..end);
            } else if self.text[..start].ends_with(' ') && (suffix_length == 0 || word != entry) {
                on_match(start..end + suffix_length);
            }
        }
    }
}

fn split_entries(line: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b',', line.as_bytes()).chain([line.len()]).filter_map(move |end| {
        let entry = line[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        (!entry.is_empty()).then_some(entry)
    })
}

fn hash_trigram(bytes: &[u8]) -> usize {
    (usize::from(bytes[0]) * 961 + usize::from(bytes[1]) * 31 + usize::from(bytes[2])) % (1 << 12)
}

/// Thai, Chinese and Japanese have no spaces between words, and Korean has none before suffixes.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{d7ff}')
}

/// Returns true for a product name that resembles an identifier.
pub(crate) fn is_product_name(word: &str) -> bool {
    const PRODUCTS: [&str; 16] = [
        "javascript",
        "typescript",
        "coffeescript",
        "powershell",
        "github",
        "gitlab",
        "macos",
        "ios",
        "node.js",
        "nodejs",
        "postgresql",
        "mysql",
        "graphql",
        "openapi",
        "webassembly",
        "jsdoc",
    ];
    PRODUCTS.contains(&word)
}

/// Returns the stem of the lowercase `word`.
pub(crate) fn stem_word(word: &str) -> String {
    if word.is_ascii() {
        // Normalizes British spellings, because code mostly uses American ones.
        let british = ["ise", "ised", "ises", "iser", "ising", "isation"]
            .into_iter()
            .find(|end| word.len() > end.len() + 4 && word.ends_with(end));
        let word = british.map_or(word.to_owned(), |end| format!("{}ize", &word[..word.len() - end.len()]));
        return Stemmer::create(Algorithm::English).stem(&word).into_owned();
    }
    let length = word.chars().count();
    word.chars().take(length.saturating_sub(2).max(4)).collect()
}

/// Adds related words and translations to `terms`. A line of `related.txt` is `english | other languages`.
pub(crate) fn add_related_words(phrase: &Phrase, terms: &mut Vec<Term>) {
    let is_unknown = |term: &Term| term.role != Role::Generic && term.related.is_empty();
    let groups =
        || RELATED.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once('|').unwrap_or((line, "")));
    let mut prefix_filter = vec![false; 1 << 12];
    terms
        .iter()
        .filter(|term| term.stem.len() > 2)
        .for_each(|term| prefix_filter[hash_trigram(term.stem.as_bytes())] = true);
    for (english, other_languages) in groups() {
        let mut members = 0u64;
        for word in english
            .split_ascii_whitespace()
            .filter(|word| word.len() < 3 || prefix_filter[hash_trigram(word.as_bytes())])
        {
            let is_same = |term: &Term| {
                !term.is_literal
                    && word.starts_with(&term.stem[..term.stem.len().clamp(2, 4) - 1])
                    && (word == term.word || stem_word(word) == term.stem)
            };
            members |=
                (0..64).zip(terms.iter()).filter(|(_, term)| is_same(term)).map(|(bit, _)| 1 << bit).sum::<u64>();
        }
        for (_, term) in (0..64).zip(terms.iter_mut()).filter(|(bit, _)| members >> bit & 1 == 1) {
            let stems: Vec<String> = english.split_ascii_whitespace().map(stem_word).collect();
            let translations = split_entries(other_languages)
                .filter(|entry| !entry.is_ascii())
                .map(|entry| entry.trim_end_matches('*').to_owned());
            let list = if stems[0] == term.stem { &mut term.synonyms } else { &mut term.related };
            list.extend(translations);
            term.related.extend(stems);
        }
    }

    for (english, other_languages) in groups() {
        let mut found = None;
        split_entries(other_languages)
            .for_each(|entry| phrase.find_entry(entry, |range| found = Some(&phrase.text[range])));
        let Some(found) = found else { continue };
        let is_source = |term: &Term| found.starts_with(&term.word) || term.word.starts_with(found);
        let source = terms.iter().position(is_source).map(|offset| &terms[offset]);
        if found.is_ascii() && !found.contains(' ') && source.is_none_or(|term| !is_unknown(term)) {
            continue;
        }
        let role = source.map_or(Role::Subject, |term| term.role);
        let stems: Vec<String> = english.split_ascii_whitespace().map(stem_word).collect();
        let word = english.split_ascii_whitespace().next().unwrap_or_default().to_owned();
        terms.insert(
            0,
            Term {
                word,
                stem: stems[0].clone(),
                synonyms: stems.iter().take(2).cloned().collect(),
                related: stems,
                role,
                ..Term::default()
            },
        );
    }
}
