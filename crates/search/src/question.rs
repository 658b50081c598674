//! Parses an intent into a goal, search terms and the kind of file that it asks for.

use regex::{Regex, RegexBuilder};
use thresh_document::ContentType;
use thresh_document::words::{is_identifier_character, split_words};
use thresh_selector::PassageScorer;

use crate::file_kind::{FileKind, is_listed};

const MAX_INTENT_BYTES: usize = 2000;
/// A longer intent that mentions tests or documentation is usually about the source too.
const MAX_REQUEST_WORD_COUNT: usize = 18;
const MAX_NAME_COUNT: usize = 16;
/// Terms are bits of a `u64`.
const MAX_TERM_COUNT: usize = 64;
/// The weight of a word that applies to any code, such as "function".
const GENERIC_WEIGHT: f32 = 0.6;

/// An intent that has no other words asks for the map.
const MAP_WORDS: &str = "all everything overview map outline layout structure structured organised organized organisation \
    organization architecture project repo repository codebase code source directory directories folder folders tree \
    file files module modules package packages component components main top high level overall general list contents \
    understand explore explain describe summary summarize summarise give laid orient familiar tour key entry points work";
const REFERENCE_CUE: &str = r"\b(callers?|call ?sites?|usages|(usage|uses?|occurrences?|invocations?|users) of|references?( to| of|$)|calls (to|of)|renam(e|ing)|(all|every|each)( the)? (uses?|usage|calls?|references?|occurrences?|places?)|(who|what|that|which( \w+)?) (calls?|uses?|references?|imports?)|where do (we|i|they) (call|use)|(used|called|referenced|invoked|imported)( from| anywhere)?\W*$|uses$)";
/// Words that may accompany a name in a request for its references.
const REFERENCE_WORDS: &str = "all every list place places function method class type variable constant field struct \
    macro symbol code files file repo repository project codebase everywhere across call calls use uses used definition \
    defined";
/// For each kind: the phrases that request it, and the words that only mention it.
const KIND_CUES: [(FileKind, &str, &str); 4] = [
    (
        FileKind::Test,
        r"\b((tests|specs|test cases?|test coverage|test files?) (for|of|that|which|cover\w*|about|on|verif\w*|check\w*|exercis\w*)\b|(which|what|any|unit|integration|regression|existing|a) (tests|specs)\b|(which|what|unit|regression|we|by a|add a|write a) test\b|(the|a) (test|spec) (that|which|for)\b|tested\W*$|^(the |a )?tests? (for|that|of|cover\w*)\b|\b(tests|specs)\W*$)",
        r"\btest",
    ),
    (
        FileKind::Documentation,
        r"\b(documentation|docs|documented|readme|changelog|release notes|guide|tutorial|(user|the) manual)\b",
        r"\b(install|contribut|licen[cs]e)",
    ),
    (
        FileKind::Configuration,
        r"\b(ci|github actions?|(config|configuration|settings) files?|(build|lint\w*|compiler|formatter|project|package|packaging|coverage|release) (config\w*|settings|options|metadata|rules|workflow)|(dev|runtime|project|package|optional) dependencies|manifest|dockerfile|makefile)\b",
        r"\b(config|settings|dependenc|version|workflow|lint|rules)",
    ),
    (FileKind::Auxiliary, r"\b(examples? (of|for|that|using)|benchmarks?)\b", r"\b(example|script)"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Map,
    References,
    Excerpts,
}

pub(crate) struct Term {
    /// A name in its original case, or a lowercase word.
    pub text: String,
    /// The stem of a word, or the normalized form of a name.
    pub key: String,
    /// A name matches a whole identifier, and a word matches a part of one.
    pub is_name: bool,
    pub weight: f32,
}

impl Term {
    pub(crate) fn is_specific(&self) -> bool {
        self.weight > GENERIC_WEIGHT
    }
}

pub(crate) struct Question {
    pub goal: Goal,
    /// The names, then the words.
    pub terms: Vec<Term>,
    /// Lowercase quotations and qualified names, which a file may contain verbatim.
    pub phrases: Vec<String>,
    /// The intent has no subject other than its names.
    pub is_lookup: bool,
    pub requested_kind: FileKind,
    pub mentioned_kinds: Vec<FileKind>,
    pub scorer: PassageScorer,
}

impl Question {
    pub(crate) fn parse(intent: &str) -> Self {
        let intent = intent[..intent.floor_char_boundary(MAX_INTENT_BYTES)].trim();
        let is_single_token = !intent.is_empty() && !intent.contains(char::is_whitespace);
        let can_request_kind = !is_single_token && intent.split_whitespace().count() <= MAX_REQUEST_WORD_COUNT;
        let kind_cues = KIND_CUES.iter().filter(|_| can_request_kind);
        let kind_cue = kind_cues.map(|(kind, cue, _)| (*kind, compile_cue(cue))).find(|(_, cue)| cue.is_match(intent));
        let reference_cue = Some(compile_cue(REFERENCE_CUE)).filter(|cue| !is_single_token && cue.is_match(intent));

        let mut subject = intent.to_owned();
        if let Some((FileKind::Test, cue)) = &kind_cue {
            subject = cue.replace_all(intent, " ").into_owned();
        } else if kind_cue.is_some() {
            subject = compile_cue(r"\b(documentation|docs|documented)\b").replace_all(intent, " ").into_owned();
        }
        let mut goal = Goal::Excerpts;
        let mut names = find_names(&subject);
        if let Some(cue) = reference_cue.filter(|_| kind_cue.is_none()) {
            let rest = cue.replace_all(intent, " ");
            let tokens = list_subject_tokens(&rest);
            let is_rename = intent.to_lowercase().contains("renam");
            // In a longer question, the cue describes the code that is sought.
            if !names.is_empty() && (tokens.len() <= names.len() + 4 || is_rename) {
                if is_rename && tokens.len() == 2 {
                    names = tokens;
                }
                goal = Goal::References;
            } else if (1..=1 + usize::from(is_rename)).contains(&tokens.len()) {
                (names, goal) = (tokens, Goal::References);
            }
        }
        let tokens = list_subject_tokens(&subject);
        let is_lookup = tokens.len() <= names.len().max(1);
        if names.is_empty() && is_lookup {
            names.extend(if is_single_token {
                Some(strip_qualifier(intent).to_owned())
            } else {
                tokens.first().cloned()
            });
        }
        names.retain(|name| !name.is_empty());
        names.truncate(MAX_NAME_COUNT);

        let mut scorer = PassageScorer::new(&subject);
        if scorer.list_terms().is_empty() {
            scorer = PassageScorer::new(intent);
        }
        let mut terms: Vec<Term> = names
            .into_iter()
            .map(|text| Term { key: normalize_name(&text), text, is_name: true, weight: 1.0 })
            .collect();
        let (literals, words): (Vec<_>, Vec<_>) =
            scorer.list_terms().into_iter().partition(|term| term.is_literal && term.word.is_ascii());
        let is_map = words.iter().all(|term| is_listed(MAP_WORDS, &term.word)) && literals.is_empty();
        if is_map && (!is_single_token || is_listed("all everything overview map structure architecture", intent)) {
            goal = Goal::Map;
        }
        terms.extend(words.into_iter().map(|term| {
            let weight = if term.weight < 1.0 { GENERIC_WEIGHT } else { 1.0 };
            Term { key: term.stem, text: term.word, is_name: false, weight }
        }));
        terms.truncate(MAX_TERM_COUNT);
        let phrases =
            literals.into_iter().map(|term| term.word).filter(|word| !word.chars().all(is_identifier_character));
        let mentioned_kinds = KIND_CUES.iter().filter(|(_, _, cue)| compile_cue(cue).is_match(intent));
        Self {
            goal,
            terms,
            phrases: phrases.collect(),
            is_lookup,
            requested_kind: kind_cue.map_or(FileKind::Source, |(kind, _)| kind),
            mentioned_kinds: mentioned_kinds.map(|(kind, _, _)| *kind).collect(),
            scorer,
        }
    }

    pub(crate) fn iter_names(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().filter(|term| term.is_name).map(|term| term.text.as_str())
    }
}

fn compile_cue(pattern: &str) -> Regex {
    let pattern = pattern.replace(r"\W", "[[:punct:] ]");
    RegexBuilder::new(&pattern).unicode(false).case_insensitive(true).build().expect("a cue is a valid pattern")
}

/// Returns the same text for `maxSize`, `MAX_SIZE` and `max-size`.
pub(crate) fn normalize_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Returns `send` for `res.send()` and `Response::send`.
pub(crate) fn strip_qualifier(token: &str) -> &str {
    token.rsplit(|c| !is_identifier_character(c)).find(|part| !part.is_empty()).unwrap_or_default()
}

/// Returns the identifiers of `text` that are written as code, without their qualifiers.
fn find_names(text: &str) -> Vec<String> {
    let literals = PassageScorer::new(text).list_terms().into_iter().filter(|term| term.is_literal);
    let lowercase = text.to_ascii_lowercase();
    let mut names = Vec::new();
    for literal in literals.filter(|term| term.word.is_ascii() && !term.word.contains([' ', '/'])) {
        let Some(start) = lowercase.find(&literal.word) else { continue };
        let token = &text[start..start + literal.word.len()];
        let is_file_name = token.contains('.')
            && ContentType::from_path(token)
                .is_some_and(|kind| matches!(kind, ContentType::Source(Some(_)) | ContentType::Prose));
        let name = strip_qualifier(token).to_owned();
        if !is_file_name && !token.contains('-') && !name.starts_with(char::is_numeric) && !names.contains(&name) {
            names.push(name);
        }
    }
    // A name that starts with an acronym, such as `ETag`, has no lowercase letter before a capital.
    let starts_with_acronym = |token: &&str| {
        let capital_count = token.bytes().take_while(u8::is_ascii_uppercase).count();
        capital_count > 1 && token.bytes().skip(capital_count).filter(u8::is_ascii_lowercase).count() > 1
    };
    for name in text.split_whitespace().map(strip_qualifier).filter(starts_with_acronym) {
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }
    names
}

/// Returns the tokens of `text` that are neither stop words nor [`REFERENCE_WORDS`], without their qualifiers.
fn list_subject_tokens(text: &str) -> Vec<String> {
    let words: Vec<String> = PassageScorer::new(text).list_terms().into_iter().map(|term| term.word).collect();
    let is_subject = |token: &&str| {
        let lowercase = token.to_lowercase();
        !is_listed(REFERENCE_WORDS, token)
            && (split_words(token).count() > 1 || words.iter().any(|word| strip_qualifier(word) == lowercase))
    };
    text.split_whitespace().map(strip_qualifier).filter(is_subject).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wording_selects_the_goal_and_the_names() {
        let cases: [(&str, Goal, &[&str]); 12] = [
            ("", Goal::Map, &[]),
            ("How is this project organised?", Goal::Map, &[]),
            ("Context", Goal::Excerpts, &["Context"]),
            ("Rack::Response", Goal::Excerpts, &["Response"]),
            ("where is settle defined", Goal::Excerpts, &["settle"]),
            ("how is the router organised", Goal::Excerpts, &[]),
            ("callers of settle", Goal::References, &["settle"]),
            ("who calls `Cache.evict()`?", Goal::References, &["evict"]),
            ("where is MAX_SIZE used", Goal::References, &["MAX_SIZE"]),
            ("rename load to load_all", Goal::References, &["load", "load_all"]),
            ("find all references to the parseUrl function", Goal::References, &["parseUrl"]),
            ("middleware that uses a token bucket", Goal::Excerpts, &[]),
        ];
        for (intent, goal, names) in cases {
            let question = Question::parse(intent);
            let actual_names: Vec<&str> = question.iter_names().filter(|_| goal != Goal::Map).collect();
            assert_eq!((intent, question.goal, &actual_names[..]), (intent, goal, names));
        }
    }

    #[test]
    fn only_a_request_for_another_kind_of_file_displaces_source() {
        for (intent, expected) in [
            ("tests for redirects", FileKind::Test),
            ("where is cookie expiry tested?", FileKind::Test),
            ("how the test client keeps cookies", FileKind::Source),
            ("what do the docs say about proxies", FileKind::Documentation),
            ("which versions does CI run", FileKind::Configuration),
            ("how request configuration is merged", FileKind::Source),
        ] {
            assert_eq!((intent, Question::parse(intent).requested_kind), (intent, expected));
        }
    }
}
