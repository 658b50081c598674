//! Selection of a provider's fast, low-cost model from the catalog's ids and prices.

use std::cmp::Reverse;

use crate::Model;

use super::names;

/// The words with which vendors end the name of a small model that uses tools well. The second group applies only if
/// the provider has no model of the first. Variants such as `-batch`, `:free` and `-preview` end in another word.
const TIER_WORDS: [&[&str]; 2] = [&["luna", "haiku", "flash", "lite", "ember"], &["mini", "20b"]];
const OPENROUTER_DEFAULT_ID: &str = "openai/gpt-5.6-luna";
/// A longer number in a model id is a date.
const MAX_VERSION_DIGITS: usize = 2;
/// The ratio of input to output tokens by which prices are compared.
const INPUT_TOKENS_PER_OUTPUT_TOKEN: f64 = 10.0;

/// A model with its id parsed: `anthropic/claude-haiku-4.5` has the family `claude haiku` and the version `4 5`.
struct ParsedModel<'a> {
    model: &'a Model,
    family: Vec<String>,
    version: Vec<u32>,
}

impl<'a> ParsedModel<'a> {
    fn parse(model: &'a Model) -> Self {
        let name = names::strip_vendor(&model.id[get_bedrock_prefix(model).len()..]).to_lowercase();
        let (mut family, mut version) = (Vec::new(), Vec::new());
        for token in name.split(|character: char| !character.is_ascii_alphanumeric()) {
            let is_parameter_count = token.strip_suffix('b').is_some_and(|count| count.parse::<u32>().is_ok());
            if is_parameter_count {
                family.push(token.to_owned());
                continue;
            }
            // A single letter is part of a version, as in `v4p1`.
            family.extend(token.split(char::is_numeric).filter(|word| word.len() > 1).map(str::to_owned));
            let numbers = token.split(char::is_alphabetic).filter(|digits| digits.len() <= MAX_VERSION_DIGITS);
            version.extend(numbers.filter_map(|digits| digits.parse::<u32>().ok()));
        }
        Self { model, family, version }
    }
}

/// Returns the region and vendor of a Bedrock id, such as `eu.anthropic.`, or an empty string for another provider.
fn get_bedrock_prefix(model: &Model) -> &str {
    let head = model.id.split(char::is_numeric).next().filter(|_| model.provider == "amazon-bedrock");
    head.and_then(|head| Some(&head[..=head.rfind('.')?])).unwrap_or_default()
}

/// Returns the fast model of `session.provider`, if any. `catalog` needs only that provider's models.
///
/// The candidates are the newest version of each small model family. The session's vendor has priority, then the
/// lowest price.
pub fn find_fast_model<'a>(session: &Model, catalog: &'a [Model]) -> Option<&'a Model> {
    // A Bedrock account may be restricted to the session's region and vendor.
    let is_available =
        |model: &&Model| model.provider == session.provider && get_bedrock_prefix(model) == get_bedrock_prefix(session);
    let models: Vec<ParsedModel> = catalog.iter().filter(is_available).map(ParsedModel::parse).collect();
    if session.provider == "openrouter"
        && let Some(default) = models.iter().find(|parsed| parsed.model.id == OPENROUTER_DEFAULT_ID)
    {
        return Some(default.model);
    }
    let session_family = ParsedModel::parse(session).family;
    let is_newest = |parsed: &&ParsedModel| {
        !models.iter().any(|other| other.family == parsed.family && other.version > parsed.version)
    };
    let compute_sort_key = |parsed: &&ParsedModel<'a>| {
        let Model { id, prices, .. } = parsed.model;
        let price_micros = ((INPUT_TOKENS_PER_OUTPUT_TOKEN * prices.input + prices.output) * 1e6) as u64;
        (parsed.family.first() != session_family.first(), price_micros, id.len(), Reverse(id))
    };
    TIER_WORDS.iter().find_map(|words| {
        let is_in_tier = |parsed: &&ParsedModel| parsed.family.last().is_some_and(|word| words.contains(&&**word));
        models.iter().filter(is_in_tier).filter(is_newest).min_by_key(compute_sort_key).map(|parsed| parsed.model)
    })
}

/// Returns the fast model of each provider that has credentials.
pub fn list_fast_models(catalog: &[Model]) -> Vec<&Model> {
    let mut providers = std::collections::HashSet::new();
    let first_per_provider = catalog.iter().filter(|model| model.has_credentials && providers.insert(&model.provider));
    first_per_provider.filter_map(|model| find_fast_model(model, catalog)).collect()
}
