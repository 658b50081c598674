//! The tools and commands of the `curation` and `expand` features.

use serde_json::json;
use thresh_host::{CommandSpec, Feature, ToolSpec, expand};

use crate::expand::ExpandArguments;

pub const CURATOR_MODEL_COMMAND: &str = "curator-model";
pub const STATS_COMMAND: &str = "curation-stats";

/// Pi's built-in tools keep their descriptions and schemas, to which `description` and `parameters` are added.
pub fn define_curation_feature() -> Feature {
    let define_tool = |name, intent_description: &str| ToolSpec {
        name,
        description: "",
        parameters: json!({
            "type": "object",
            "properties": { "intent": { "type": "string", "description": intent_description } },
            "required": ["intent"],
        }),
    };
    let tools = vec![
        ToolSpec {
            description: "Given a directory or glob, it finds the code, references or map that intent asks for; try that before grep.",
            ..define_tool("read", "What you need from it, or \"all\". Only those lines return, under @@ line numbers")
        },
        define_tool("bash", "What you need from the output, or \"all\""),
        define_tool("powershell", "What you need from the output, or \"all\""),
        define_tool("grep", "What you need from the hits, or \"all\""),
    ];
    let commands = vec![
        CommandSpec { name: CURATOR_MODEL_COMMAND, description: "Choose the model that helps to pick lines" },
        CommandSpec { name: STATS_COMMAND, description: "Show what curation saved and cost" },
    ];
    Feature { name: "curation", tools, commands }
}

pub fn define_expand_feature() -> Feature {
    let description = "Get left-out output by its id: lines, a pattern, another intent, or else the next page.";
    Feature {
        name: "expand",
        tools: vec![ToolSpec::new::<ExpandArguments>(expand::TOOL, description)],
        commands: vec![
            CommandSpec {
                name: "expand",
                description: "Browse excerpts, folded calls and transcripts, or show one by id",
            },
            CommandSpec {
                name: "unfold",
                description: "Continue in a copy of this session with every folded call restored",
            },
        ],
    }
}
