//! Validation of the `thresh` key in Pi's settings.

use serde_json::{Map, Value};
use thresh_host::read_settings;
use thresh_host::{Feature, Settings, expand};
use thresh_pi::list_features;
use thresh_text::find_nearest;

const ROOT: &str = "thresh";
const ENABLED_KEY: &str = "enabled";

struct Section {
    key: &'static str,
    defaults: Value,
    check: fn(&Value) -> Option<String>,
}

fn describe_section<S: Settings>() -> Section {
    Section {
        key: S::KEY,
        defaults: serde_json::to_value(S::default()).unwrap_or_default(),
        check: |thresh| read_settings::<S>(thresh).err().map(|error| error.to_string()),
    }
}

fn list_sections() -> Vec<Section> {
    vec![
        describe_section::<expand::ExpandSettings>(),
        describe_section::<thresh_curation::CurationSettings>(),
        describe_section::<thresh_curation::CuratorSettings>(),
        describe_section::<thresh_context::ContextSettings>(),
        describe_section::<thresh_subagents::SubagentsSettings>(),
        describe_section::<thresh_web::WebSettings>(),
        describe_section::<thresh_quota::QuotaSettings>(),
        describe_section::<thresh_factory::FactorySettings>(),
    ]
}

/// Returns every valid key with its default value.
fn collect_defaults() -> Value {
    let mut defaults: Value = list_sections().into_iter().map(|section| (section.key, section.defaults)).collect();
    for feature in list_features() {
        defaults[feature.name][ENABLED_KEY] = true.into();
    }
    defaults
}

/// Reports top-level `keys` that are misspellings of `thresh` or dotted paths such as `thresh.curator.model`.
pub(super) fn find_misplaced_keys<'a>(keys: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = String> {
    let has_root_prefix =
        |key: &&String| *key != ROOT && key.split('.').next().is_some_and(|first| first.eq_ignore_ascii_case(ROOT));
    keys.into_iter()
        .filter(has_root_prefix)
        .map(|key| format!("\"{key}\" is not read. {}", format_nesting_hint(&format!("{ROOT}{}", &key[ROOT.len()..]))))
}

/// Validates the content of a whole `settings.json`.
pub(super) fn find_problems_in_file(settings: &Value) -> Vec<String> {
    find_misplaced_keys(settings.as_object().into_iter().flat_map(Map::keys))
        .chain(find_problems(&settings[ROOT]))
        .collect()
}

fn format_nesting_hint(path: &str) -> String {
    format!("Write {}.", path.rsplit('.').fold("…".to_owned(), |inner, key| format!("{{ \"{key}\": {inner} }}")))
}

pub(super) fn find_problems(thresh: &Value) -> Vec<String> {
    let defaults = collect_defaults();
    let mut problems = Vec::new();
    check_keys(ROOT, thresh, &defaults, &defaults, &mut problems);
    let is_object = |section: &&Section| thresh[section.key].is_object();
    problems.extend(list_sections().iter().filter(is_object).filter_map(|section| (section.check)(thresh)));
    problems
}

fn check_keys(path: &str, actual: &Value, expected: &Value, root_defaults: &Value, problems: &mut Vec<String>) {
    match (actual, expected) {
        (Value::Null, _) => {}
        // An empty default is a map whose keys the user chooses.
        (Value::Object(actual), Value::Object(expected)) if !expected.is_empty() => {
            for (key, value) in actual {
                match expected.get(key) {
                    Some(expected) => check_keys(&format!("{path}.{key}"), value, expected, root_defaults, problems),
                    None if key.contains('.') => problems.push(format!("\"{key}\" in {path} is not read. {}", format_nesting_hint(&format!("{path}.{key}")))),
                    None if key == ENABLED_KEY && path == ROOT => problems.push(format!("{ROOT}.{ENABLED_KEY} is not a setting. Each feature has its own, and `pi config` switches all of Thresh off.")),
                    None => problems.push(format!("{path}.{key} is not a setting. {}", format_key_hint(path, key, expected, root_defaults))),
                }
            }
        }
        (Value::Bool(is_enabled), Value::Object(expected)) if expected.contains_key(ENABLED_KEY) => {
            problems.push(format!("{path} has to be an object. Write {{ \"{ENABLED_KEY}\": {is_enabled} }}."));
        }
        (_, Value::Object(_)) if !actual.is_object() => problems.push(format!("{path} has to be an object.")),
        _ if path.ends_with(ENABLED_KEY) && !actual.is_boolean() => {
            problems.push(format!("{path} has to be true or false."));
        }
        _ => {}
    }
}

fn format_key_hint(path: &str, key: &str, siblings: &Map<String, Value>, root_defaults: &Value) -> String {
    let find_in_other_section = || {
        let section_name = root_defaults.as_object()?.iter().find(|(_, section)| section.get(key).is_some())?.0;
        Some(format!("thresh.{section_name}.{key}"))
    };
    let similar_sibling = find_nearest(key, siblings.keys().map(String::as_str)).map(|name| format!("{path}.{name}"));
    let owns_command = |feature: &Feature| path == ROOT && feature.commands.iter().any(|command| command.name == key);
    let command_owner =
        list_features().into_iter().find(owns_command).map(|feature| format!("{ROOT}.{}", feature.name));
    match command_owner.or(similar_sibling).or_else(find_in_other_section) {
        Some(suggestion) => format!("Did you mean {suggestion}?"),
        None => format!("{path} has {}.", siblings.keys().cloned().collect::<Vec<_>>().join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_defaults_are_valid() {
        assert_eq!(find_problems(&collect_defaults()), [""; 0]);
    }

    #[test]
    fn every_setting_is_in_the_manual() {
        let manual = include_str!("../../../../docs/settings.md");
        let keys = |section: Section| {
            let names = section.defaults.as_object().unwrap().keys();
            names.map(|name| format!("thresh.{}.{name}", section.key)).collect::<Vec<_>>()
        };
        let missing: Vec<String> =
            list_sections().into_iter().flat_map(keys).filter(|key| !manual.contains(key)).collect();
        assert_eq!(missing, [""; 0]);
    }

    #[test]
    fn each_invalid_setting_is_reported_with_a_hint() {
        let actual = json!({
            "Curater": {},
            "usage": {},
            "web": false,
            "curation": { "model": "local", "enabled": "no" },
            "expand": { "maxdays": 3, "maxMegabytes": "big" },
        });
        let expected = [
            "thresh.Curater is not a setting. Did you mean thresh.curator?",
            "thresh.usage is not a setting. Did you mean thresh.quota?",
            "thresh.web has to be an object. Write { \"enabled\": false }.",
            "thresh.curation.model is not a setting. Did you mean thresh.curator.model?",
            "thresh.curation.enabled has to be true or false.",
            "thresh.expand.maxdays is not a setting. Did you mean thresh.expand.maxDays?",
            "thresh.expand.maxMegabytes in Pi's settings: found string \"big\", expected a whole number",
        ];
        assert_eq!(find_problems(&actual), expected);
    }

    #[test]
    fn a_path_written_as_one_key_is_shown_nested() {
        let actual = json!({ "Thresh.curator.model": "local", "threshold": 1, "thresh": { "factory.check": "make", "expand": { "maxDays": 0 } } });
        let expected = [
            r#""Thresh.curator.model" is not read. Write { "thresh": { "curator": { "model": … } } }."#,
            r#""factory.check" in thresh is not read. Write { "thresh": { "factory": { "check": … } } }."#,
            "thresh.expand.maxDays in Pi's settings: found integer `0`, expected a whole number above 0",
        ];
        assert_eq!(find_problems_in_file(&actual), expected);
    }
}
