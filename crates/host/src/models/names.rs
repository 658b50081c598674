//! Matching of a model name against catalog entries.

use std::cmp::Reverse;

use crate::Model;

/// The quality of a match between a name and a model. A smaller value is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatchQuality {
    spelling: Spelling,
    pub has_provider_prefix: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spelling {
    Exact,
    /// Differs only in letter case, or has `4-5` for `4.5`.
    Normalized,
    /// Omits the date suffix or the vendor prefix.
    Abbreviated,
}

pub(super) fn find_matches<'a>(name: &str, catalog: &'a [Model]) -> Vec<(&'a Model, MatchQuality)> {
    let pair = name.split_once('/').filter(|_| starts_with_provider(name, catalog));
    let match_model = |model: &Model| {
        // A name with a provider prefix matches another provider's model id only exactly.
        let whole = compare_spelling(name, &model.id).filter(|&spelling| pair.is_none() || spelling == Spelling::Exact);
        let named = pair.filter(|(provider, _)| provider.eq_ignore_ascii_case(&model.provider));
        let whole = whole.map(|spelling| MatchQuality { spelling, has_provider_prefix: false });
        whole.or_else(|| {
            Some(MatchQuality { spelling: compare_spelling(named?.1, &model.id)?, has_provider_prefix: true })
        })
    };
    catalog.iter().filter_map(|model| Some((model, match_model(model)?))).collect()
}

fn starts_with_provider(name: &str, catalog: &[Model]) -> bool {
    name.split_once('/')
        .is_some_and(|(first, _)| catalog.iter().any(|model| model.provider.eq_ignore_ascii_case(first)))
}

fn compare_spelling(name: &str, id: &str) -> Option<Spelling> {
    let normalize_byte = |byte: u8| if byte == b'.' { b'-' } else { byte.to_ascii_lowercase() };
    let is_equivalent = |id: &str| name.bytes().map(normalize_byte).eq(id.bytes().map(normalize_byte));
    let undated = extract_date(id).map_or(id, |date| &id[..id.len() - date.len() - 1]);
    if name == id {
        Some(Spelling::Exact)
    } else if is_equivalent(id) {
        Some(Spelling::Normalized)
    } else {
        [undated, strip_vendor(id), strip_vendor(undated)]
            .into_iter()
            .any(is_equivalent)
            .then_some(Spelling::Abbreviated)
    }
}

pub(super) fn strip_vendor(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}

/// Returns `20251001` for `claude-haiku-4-5@20251001` or `claude-haiku-4-5-20251001`.
pub(super) fn extract_date(id: &str) -> Option<&str> {
    let (_, last) = id.rsplit_once(['@', '-'])?;
    (last.len() == 8 && last.bytes().all(|byte| byte.is_ascii_digit())).then_some(last)
}

/// Returns the models whose `provider/id` contains the words of `pattern` in order, case-insensitively. Spaces and
/// `*` separate words. Models with credentials sort first, then shorter ids.
pub fn find_matching_models<'a>(pattern: &str, catalog: &'a [Model]) -> Vec<&'a Model> {
    let pattern = pattern.to_lowercase();
    let contains_words = |model: &&Model| {
        let name = model.format_full_name().to_lowercase();
        pattern.split([' ', '*']).try_fold(name.as_str(), |rest, word| Some(rest.split_once(word)?.1)).is_some()
    };
    let mut found: Vec<&Model> = catalog.iter().filter(contains_words).collect();
    found.sort_by_key(|model| (Reverse(model.has_credentials), model.id.len()));
    found
}

/// Returns up to `MAX_SUGGESTIONS` model names similar to `name`, those with credentials first.
pub fn suggest_names(name: &str, catalog: &[Model]) -> Vec<String> {
    const MAX_SUGGESTIONS: usize = 3;
    /// A shorter name is similar to some of a thousand models by chance.
    const MIN_MISSPELLED_BYTES: usize = 4;
    let has_provider_prefix = starts_with_provider(name, catalog);
    let format_name = |model: &Model| if has_provider_prefix { model.format_full_name() } else { model.id.clone() };
    let mut suggestions = Vec::new();
    for has_credentials in [true, false] {
        let in_group = |model: &&Model| model.has_credentials == has_credentials;
        suggestions.extend(
            find_matching_models(name, catalog).into_iter().filter(in_group).map(format_name).take(MAX_SUGGESTIONS),
        );
        let mut names: Vec<String> = catalog.iter().filter(in_group).map(format_name).collect();
        names.retain(|_| name.len() >= MIN_MISSPELLED_BYTES);
        for _ in 0..MAX_SUGGESTIONS - 1 {
            let Some(next) = thresh_text::find_nearest(name, names.iter().map(String::as_str)).map(String::from) else {
                break;
            };
            names.retain(|other| *other != next);
            suggestions.push(next);
        }
    }
    let mut seen = std::collections::HashSet::new();
    suggestions.into_iter().filter(|name| seen.insert(name.clone())).take(MAX_SUGGESTIONS).collect()
}
