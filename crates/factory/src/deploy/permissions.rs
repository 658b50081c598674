//! OpenCode's permission rules, reduced to the Pi tools that they allow without any condition.
//!
//! A phase file grants a whole tool or none of it, so `ask` and a restriction to patterns both withhold the tool.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

/// The keys that hold rules, in an agent and at the top level of `opencode.json`.
pub(super) const KEYS: [&str; 3] = ["tools", "permission", "permissions"];

const EXTERNAL: &str = "external_directory";
/// Each Pi tool, the OpenCode action that grants it, and other actions that can only restrict it.
const TOOLS: [(&str, &str, &[&str]); 9] = [
    ("read", "read", &[EXTERNAL]),
    ("grep", "grep", &[EXTERNAL]),
    ("find", "glob", &[EXTERNAL]),
    ("ls", "list", &[EXTERNAL]),
    ("bash", "bash", &["shell", EXTERNAL]),
    ("edit", "edit", &["write", "patch", "apply_patch", "multiedit", EXTERNAL]),
    ("write", "edit", &["write", "patch", "apply_patch", "multiedit", EXTERNAL]),
    ("web_search", "websearch", &[]),
    ("web_fetch", "webfetch", &[]),
];

#[derive(Debug, Clone)]
pub(super) struct Rule {
    action: String,
    resource: String,
    effect: String,
}

impl Rule {
    fn new(action: &str, resource: &str, effect: &Value) -> Self {
        let effect = match effect {
            Value::Bool(is_allowed) => if *is_allowed { "allow" } else { "deny" }.to_owned(),
            Value::String(effect) => effect.clone(),
            other => other.to_string(),
        };
        Self { action: action.to_owned(), resource: resource.to_owned(), effect }
    }

    fn is_allow(&self) -> bool {
        self.effect == "allow"
    }

    /// A restriction applies in any letter case, as on Windows.
    fn matches_action(&self, action: &str) -> bool {
        let pattern = if self.is_allow() { self.action.clone() } else { self.action.to_lowercase() };
        WildMatch::new(&pattern).matches(action)
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct ToolGrant {
    pub tools: Vec<&'static str>,
    /// One sentence for each rule that withholds tools.
    pub notes: Vec<String>,
}

/// Merges `source` into `target` as OpenCode merges its files: a key keeps its first position, and lists are joined.
fn merge_config(target: &mut Value, source: &Value) {
    match (target, source) {
        (Value::Object(target), Value::Object(source)) => {
            source.iter().for_each(|(key, value)| merge_config(target.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(target), Value::Array(source)) => target.extend_from_slice(source),
        (_, Value::Null) => {}
        (target, source) => *target = source.clone(),
    }
}

/// Returns the rules of `configs`, which describe one agent or the top level, in order of increasing precedence.
pub(super) fn parse_rules(configs: &[&Value]) -> Result<Vec<Rule>> {
    let (mut map, mut ordered_rules) = (Value::Object(Map::new()), Vec::new());
    for (key, value) in configs.iter().flat_map(|config| KEYS.map(|key| (key, &config[key]))) {
        match value {
            Value::Null => {}
            Value::Object(_) => merge_config(&mut map, value),
            Value::String(effect) if ["allow", "ask", "deny"].contains(&effect.as_str()) => {
                merge_config(&mut map, &json!({ "*": effect }));
            }
            Value::Array(entries) => {
                for entry in entries {
                    let action = entry["action"].as_str().with_context(|| format!("`{key}`: {entry} has no action"))?;
                    let resource = entry["resource"].as_str().unwrap_or("*");
                    // Version 2 renamed `bash` to `shell`. Swapping them leaves the obsolete name able only to restrict.
                    let action = match action {
                        "shell" => "bash",
                        "bash" => "shell",
                        other => other,
                    };
                    ordered_rules.push(Rule::new(action, resource, &entry["effect"]));
                }
            }
            _ => bail!("`{key}`: expected allow, ask, deny, a map of tools or a list of rules, got {value}"),
        }
    }
    let mut rules = Vec::new();
    for (action, value) in map.as_object().into_iter().flatten() {
        match value {
            Value::Object(patterns) => {
                rules.extend(patterns.iter().map(|(resource, effect)| Rule::new(action, resource, effect)));
            }
            effect => rules.push(Rule::new(action, "*", effect)),
        }
    }
    rules.extend(ordered_rules);
    Ok(rules)
}

/// Returns `None` if `rules` restrict nothing. Any restriction gives an explicit list, which also excludes `subagent`
/// and the tools of other extensions.
pub(super) fn compute_grant(rules: &[Rule]) -> Option<ToolGrant> {
    if rules.iter().all(Rule::is_allow) {
        return None;
    }
    let mut tools = Vec::new();
    let mut withheld: Vec<(&Rule, Vec<&str>)> = Vec::new();
    for (tool, action, restricting_actions) in TOOLS {
        // The `*` action sets the default for tools, and is already applied through `action`.
        let find_named = |action: &&str| find_restriction(rules.iter().filter(|rule| rule.action != "*"), action);
        match find_restriction(rules.iter(), action).or_else(|| restricting_actions.iter().find_map(find_named)) {
            None => tools.push(tool),
            Some(rule) => match withheld.iter_mut().find(|(other, _)| std::ptr::eq(*other, rule)) {
                Some((_, names)) => names.push(tool),
                None => withheld.push((rule, vec![tool])),
            },
        }
    }
    let format_note = |(Rule { action, resource, effect }, names): (&Rule, Vec<&str>)| {
        let cause = if effect == "deny" && resource == "*" && action != EXTERNAL {
            ""
        } else {
            ", which a phase file cannot express"
        };
        format!("{} withheld because of the rule `{action}` \"{resource}\": {effect}{cause}", names.join(", "))
    };
    let mut notes: Vec<String> = withheld.into_iter().map(format_note).collect();
    notes.push("subagent and the tools of other extensions withheld, because the source has restrictions".into());
    Some(ToolGrant { tools, notes })
}

/// Returns a rule that can deny `action`, or ask about it, for some resource. The last matching rule wins.
fn find_restriction<'a>(rules: impl DoubleEndedIterator<Item = &'a Rule>, action: &str) -> Option<&'a Rule> {
    let mut allowed_resources = Vec::new();
    for rule in rules.rev().filter(|rule| rule.matches_action(action)) {
        if !rule.is_allow() && !allowed_resources.contains(&&rule.resource) {
            return Some(rule);
        }
        if rule.is_allow() && ["*", "**"].contains(&rule.resource.as_str()) {
            return None;
        }
        allowed_resources.push(&rule.resource);
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    const ACTIONS: &[&str] = &["*", "bash", "edit", "read", "web*", "webfetch", "g???", "task", "list", EXTERNAL];
    const PATTERNS: &[&str] = &["*", "rm *", "git *", "*.env", "src/*", "?"];
    const RESOURCES: [&str; 6] = ["rm -rf src", "git push", "src/.env", "src/main.rs", "x", "other"];

    fn generate_permission() -> impl Strategy<Value = Value> {
        let effect = || select(&["allow", "allow", "ask", "deny"][..]).prop_map(Value::from);
        let patterns = prop::collection::vec((select(PATTERNS), effect()), 1..4).prop_map(Value::from_iter);
        prop::collection::vec((select(ACTIONS), prop_oneof![effect(), patterns]), 0..4).prop_map(Value::from_iter)
    }

    /// OpenCode's documented evaluation of one call.
    fn is_call_allowed(permissions: [&Value; 2], action: &str, resource: &str) -> bool {
        let mut is_allowed = true;
        for (action_pattern, value) in permissions.iter().flat_map(|permission| permission.as_object().unwrap()) {
            let patterns = if value.is_object() { value.clone() } else { json!({ "*": value }) };
            for (pattern, effect) in patterns.as_object().unwrap() {
                if WildMatch::new(action_pattern).matches(action) && WildMatch::new(pattern).matches(resource) {
                    is_allowed = effect == "allow";
                }
            }
        }
        is_allowed
    }

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config())]

        #[test]
        fn a_granted_tool_is_allowed_for_every_resource(global in generate_permission(), agent in generate_permission()) {
            let rules = [&global, &agent].map(|map| parse_rules(&[&json!({ "permission": map })]).unwrap()).concat();
            let grant = compute_grant(&rules);
            let is_unrestricted =
                |action| RESOURCES.iter().all(|resource| is_call_allowed([&global, &agent], action, resource));
            prop_assert!(grant.is_some() || is_unrestricted("task"));
            for (tool, action, _) in TOOLS {
                match &grant {
                    Some(grant) if !grant.tools.contains(&tool) => {
                        prop_assert!(grant.notes.iter().any(|note| note.contains(tool)));
                    }
                    _ => prop_assert!(is_unrestricted(action), "{tool} is granted"),
                }
            }
        }
    }
}
