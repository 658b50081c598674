use serde_json::json;

use super::*;

/// A leading `!` marks a provider without credentials.
fn create_catalog() -> Vec<Model> {
    let model = |name: &str| {
        let (provider, id) = name.trim_start_matches('!').split_once('/').unwrap();
        Model { provider: provider.into(), id: id.into(), has_credentials: !name.starts_with('!'), ..Model::default() }
    };
    "!azure/gpt-5.6-luna !azure/o9 !copilot/o9 !copilot/claude-haiku-4.5 anthropic/claude-haiku-4-5 \
     anthropic/claude-sonnet-4-5 vertex/claude-haiku-4-5@20250101 vertex/claude-haiku-4-5@20251001 \
     vertex/claude-sonnet-4-5@20250929 llama/Qwen/Qwen3-8B-GGUF:Q4_K_M qwen/other openrouter/openai/gpt-5.6-luna:batch \
     openrouter/openai/gpt-5.6-luna openrouter/anthropic/claude-haiku-4.5 openai/gpt-5.6-luna \
     amazon-bedrock/eu.anthropic.claude-opus-5 amazon-bedrock/us.anthropic.claude-haiku-5-5 \
     amazon-bedrock/eu.anthropic.claude-haiku-5-5"
        .split(' ')
        .map(model)
        .collect()
}

fn resolve(name: &str, session_provider: &str, preferred: &[&str]) -> String {
    let catalog = create_catalog();
    let preferred: Vec<String> = preferred.iter().map(|&name| name.into()).collect();
    let session = catalog.iter().find(|model| model.provider == session_provider);
    let resolved = Resolver { catalog: &catalog, session, preferred: &preferred }.resolve(Some(name));
    resolved.map_or_else(|error| error.to_string(), |resolved| resolved.model.format_full_name())
}

#[test]
fn a_name_may_end_in_a_thinking_level() {
    let model = |id: &str| Model { provider: "p".into(), id: id.into(), has_credentials: true, ..Model::default() };
    let catalog = [model("big"), model("small:high")];
    let resolver = Resolver { catalog: &catalog, session: Some(&catalog[0]), preferred: &[] };
    let resolve = |name| resolver.resolve(Some(name)).ok().map(|found| (found.model.id.as_str(), found.thinking));
    assert_eq!(resolve("p/big:High"), Some(("big", Some(Thinking::High))));
    assert_eq!(resolve("inherit:off"), Some(("big", Some(Thinking::Off))));
    assert_eq!(resolve("small:high"), Some(("small:high", None)));
    assert_eq!(resolve("big:huge"), None);
}

#[test]
fn preferred_providers_come_first_then_the_sessions_then_any_with_credentials() {
    let haiku = |session, preferred| resolve("claude-haiku-4-5", session, preferred);
    assert_eq!(haiku("anthropic", &["llama", "copilot", "Vertex"]), "vertex/claude-haiku-4-5@20251001");
    assert_eq!(haiku("openrouter", &["llama"]), "openrouter/anthropic/claude-haiku-4.5");
    assert_eq!(haiku("llama", &[]), "anthropic/claude-haiku-4-5");
}

#[test]
fn ids_with_slashes_dates_and_colons_are_not_split() {
    assert_eq!(resolve("Qwen/Qwen3-8B-GGUF:Q4_K_M", "qwen", &[]), "llama/Qwen/Qwen3-8B-GGUF:Q4_K_M");
    assert_eq!(resolve("claude-sonnet-4-5@20250929", "anthropic", &[]), "vertex/claude-sonnet-4-5@20250929");
    assert_eq!(resolve("openai/gpt-5.6-luna", "openrouter", &[]), "openrouter/openai/gpt-5.6-luna");
    assert_eq!(resolve("anthropic/claude-haiku-4-5", "openrouter", &["vertex"]), "anthropic/claude-haiku-4-5");
}

#[test]
fn every_model_with_credentials_resolves_by_its_full_name() {
    for model in create_catalog().iter().filter(|model| model.has_credentials) {
        assert_eq!(resolve(&model.format_full_name(), "llama", &["vertex"]), model.format_full_name());
    }
}

#[test]
fn the_error_names_the_providers_or_similar_ids() {
    assert!(resolve("o9", "llama", &[]).contains("offered by azure, copilot: sign in to one with /login"));
    assert!(resolve("azure/gpt-5.6-luna", "openai", &[]).contains("offered by azure:"));
    assert!(resolve("claude-sonet-4-5", "llama", &[]).contains("Did you mean claude-sonnet-4-5,"));
    assert!(resolve("sonnet", "llama", &[]).contains("Did you mean claude-sonnet-4-5,"));
    assert!(resolve("zzz", "llama", &[]).ends_with("see `pi --list-models`"));
}

#[test]
fn the_fast_model_stays_with_the_sessions_provider() {
    assert_eq!(resolve("fast", "openrouter", &["vertex"]), "openrouter/openai/gpt-5.6-luna");
    assert_eq!(resolve("fast", "vertex", &[]), "vertex/claude-haiku-4-5@20251001");
    assert_eq!(resolve("fast", "amazon-bedrock", &[]), "amazon-bedrock/eu.anthropic.claude-haiku-5-5");
    assert_eq!(resolve("fast", "qwen", &[]), "qwen/other");
    let catalog = create_catalog();
    let providers: Vec<&str> = list_fast_models(&catalog).iter().map(|model| &*model.provider).collect();
    assert_eq!(providers, ["anthropic", "vertex", "openrouter", "openai", "amazon-bedrock"]);
}

#[test]
fn a_pattern_finds_usable_models_first() {
    let names = |pattern| {
        find_matching_models(pattern, &create_catalog())
            .iter()
            .map(|model| model.format_full_name())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("VERTEX*sonnet"), ["vertex/claude-sonnet-4-5@20250929"]);
    assert_eq!(names("gpt luna")[0], "openai/gpt-5.6-luna");
}

#[test]
fn the_flag_overrides_the_setting() {
    let read = |flag: Option<&str>, setting| Preference::new(&RawPreference { flag: flag.map(Into::into), setting });
    let expected = |source| Preference { providers: vec!["a".into(), "b".into()], source };
    assert_eq!(read(Some("a, b,"), json!(["c"])).unwrap(), expected(PreferenceSource::Flag));
    assert_eq!(read(None, json!(["a", "b"])).unwrap(), expected(PreferenceSource::Settings));
    assert!(read(None, json!(7)).unwrap_err().to_string().contains("subagentProviderPreference"));
}

#[test]
fn the_fast_model_is_the_cheapest_current_small_model_and_never_a_variant() {
    let find_fast_id = |session_id: &str, entries: &[(&str, f64)]| {
        let create_model = |&(id, input): &(&str, f64)| Model {
            id: id.into(),
            prices: crate::Prices { input, ..Default::default() },
            ..Model::default()
        };
        let catalog: Vec<Model> = entries.iter().map(create_model).collect();
        find_fast_model(&create_model(&(session_id, 5.0)), &catalog).map(|model| model.id.clone()).unwrap_or_default()
    };
    let gateway = [
        ("a/gpt-9-luna", 0.1),
        ("a/gpt-10-luna", 0.2),
        ("a/gpt-10-luna-batch", 0.05),
        ("a/gpt-10-luna:free", 0.0),
        ("b/claude-3-haiku-20240307", 0.1),
        ("b/claude-haiku-7.5", 0.3),
        ("c/other-v2p1-flash", 0.15),
        ("c/tiny-1b", 0.01),
    ];
    assert_eq!(find_fast_id("a/gpt-10-sol", &gateway), "a/gpt-10-luna");
    assert_eq!(find_fast_id("b/claude-opus-7", &gateway), "b/claude-haiku-7.5");
    assert_eq!(find_fast_id("d/large", &gateway), "c/other-v2p1-flash");
    assert_eq!(find_fast_id("large", &[("gpt-oss-120b", 0.3), ("gpt-oss-20b", 0.1)]), "gpt-oss-20b");
    assert_eq!(find_fast_id("large", &[("gemini-3-pro", 1.0), ("minimax-m4", 0.3), ("", 0.0)]), "");
}
