//! What a feature adds to Pi. The adapter registers these without starting the engine.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::Usage;

#[derive(Debug, Clone, Serialize, TS)]
pub struct Feature {
    /// `thresh.<name>.enabled: false` in Pi's settings disables the feature.
    pub name: &'static str,
    pub tools: Vec<ToolSpec>,
    pub commands: Vec<CommandSpec>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON Schema of the arguments.
    #[ts(type = "{ type: \"object\"; properties: Record<string, object>; required?: string[] }")]
    pub parameters: Value,
}

impl ToolSpec {
    /// Derives the schema from `Arguments`. The doc comments of its fields become descriptions.
    pub fn new<Arguments: JsonSchema>(name: &'static str, description: &'static str) -> Self {
        let settings = SchemaSettings::draft07().with(|settings| {
            settings.meta_schema = None;
            settings.inline_subschemas = true;
            settings.transforms = vec![Box::new(RecursiveTransform(minimize_schema))];
        });
        Self { name, description, parameters: settings.into_generator().into_root_schema_for::<Arguments>().into() }
    }
}

/// Removes what would cost tokens in every request. An optional argument is omitted, not null.
fn minimize_schema(schema: &mut Schema) {
    const KEYWORDS: [&str; 6] = ["type", "description", "enum", "items", "properties", "required"];
    let Some(keywords) = schema.as_object_mut() else { return };
    *keywords = KEYWORDS.iter().filter_map(|keyword| keywords.remove_entry(*keyword)).collect();
    if let Some(Value::Array(types)) = keywords.get("type") {
        keywords["type"] = types[0].clone();
    }
    if let Some(Value::Array(variants)) = keywords.get_mut("enum") {
        variants.retain(|variant| !variant.is_null());
    }
    // The doc comment of a struct is written for programmers.
    if keywords.contains_key("properties") {
        keywords.shift_remove("description");
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct CommandSpec {
    pub name: &'static str,
    pub description: &'static str,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolReply {
    pub text: String,
    pub is_error: bool,
    /// Stored in the session for rendering. It is never sent to the model.
    #[ts(type = "unknown")]
    pub details: Value,
    /// The usage of nested model calls, which Pi adds to its totals.
    pub usage: Option<Usage>,
}

impl ToolReply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

#[cfg(test)]
#[expect(dead_code, reason = "only the schemas of the types are used")]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[serde(rename_all = "lowercase")]
    enum Scope {
        User,
        Project,
    }

    /// Not for the model.
    #[derive(JsonSchema)]
    struct Arguments {
        id: String,
        /// At most this many
        limit: Option<u32>,
        scope: Option<Scope>,
        tags: Option<Vec<String>>,
    }

    #[test]
    fn schema_has_only_the_keywords_that_a_model_needs() {
        let expected = serde_json::json!({
            "type": "object",
            "properties": {
                "id": { "type": "string" },
                "limit": { "type": "integer", "description": "At most this many" },
                "scope": { "type": "string", "enum": ["user", "project"] },
                "tags": { "type": "array", "items": { "type": "string" } },
            },
            "required": ["id"],
        });
        assert_eq!(ToolSpec::new::<Arguments>("tool", "").parameters.to_string(), expected.to_string());
    }
}
