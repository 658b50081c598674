//! Writes `extension/generated/`, and checks that the committed files are current.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde_json::{Map, Value, json};
use ts_rs::TypeVisitor;

use crate::declarations::Module;

use thresh_host::doctor::CORE_NAMES;
use thresh_host::{Feature, Session, context};

use crate::{VERSION, host, list_features, router, routes};

const HEADER: &str = "// Generated from crates/pi by `npm run generate`. Do not edit.\n";

fn render_feature_file(module: &Module, common: &Module) -> String {
    let is_common = |name: &&str| common.declarations.get(*name) == module.declarations.get(*name);
    let mut imported: Vec<&str> = module.declarations.keys().map(String::as_str).filter(is_common).collect();
    let source = module.render_source(&imported);
    let code = source.lines().filter(|line| !line.starts_with(" *"));
    let words: HashSet<&str> = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).collect();
    imported.retain(|name| words.contains(name));
    let imports = format!("import type {{ {} }} from \"./common.ts\";\n", imported.join(", "));
    format!("{HEADER}{}{source}", if imported.is_empty() { "" } else { &imports })
}

/// All runtime values are in this file, because each module that Pi loads adds to its startup time.
fn render_definitions_file(checksum: &str) -> String {
    let features: Map<String, Value> =
        list_features().iter().map(|feature| (feature.name.to_owned(), json!(feature))).collect();
    let names = features.keys().map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(" | ");
    let constants = [
        ("BUILD", &*format!("{VERSION}+{checksum}")),
        ("ANCHOR_ENTRY", context::ANCHOR_ENTRY),
        ("FOLD_ENTRY", context::FOLD_ENTRY),
        ("CONFIGURE_COMMAND", crate::child::messages::CONFIGURE_COMMAND),
        ("TOOLS_KEY", crate::child::messages::TOOLS_KEY),
        ("ENTRIES_KEY", crate::child::messages::ENTRIES_KEY),
        ("SUBAGENT_TOOL", thresh_host::agent_runtime::SUBAGENT_TOOL),
        ("RUNS_ENTRY", routes::subagents::RUNS_ENTRY),
        ("RESULT_MESSAGE", routes::subagents::RESULT_MESSAGE),
        ("SHORTCUT_SEPARATOR", thresh_subagents::SHORTCUT_SEPARATOR),
        ("ATTACHMENT_HEADER", thresh_curation::ATTACHMENT_HEADER),
        ("RESULTS_KEY", crate::child::messages::RESULTS_KEY),
        ("GRANT_VARIABLE", thresh_host::agent_runtime::GRANT_VARIABLE),
    ]
    .map(|(name, value)| format!("export const {name} = \"{value}\";\n"))
    .concat();
    format!(
        "{HEADER}import type {{ Feature }} from \"./common.ts\";\n\n\
         {constants}\n\
         export const CORE_NAMES: Record<string, string[]> = {};\n\n\
         export const FEATURES: Record<{names}, Feature> = {:#};\n",
        json!(BTreeMap::from(CORE_NAMES)),
        Value::Object(features),
    )
}

/// Returns the path, relative to this crate, and the content of each generated file.
fn generate_files() -> Vec<(String, String)> {
    let mut common =
        [router::declare_methods, host::declare_methods, host::models::declare_methods, host::ui::declare_methods]
            .into_iter()
            .fold(Module::default(), |module, declare| declare(module));
    common.visit::<Session>();
    common.visit::<Feature>();
    let modules = [
        ("expand", routes::expand::declare_methods(Module::default())),
        ("curation", routes::curation::declare_methods(Module::default())),
        ("context", routes::context::declare_methods(Module::default())),
        ("subagents", routes::subagents::declare_methods(Module::default())),
        ("views", routes::views::declare_methods(Module::default())),
        ("web", routes::web::declare_methods(Module::default())),
        ("quota", routes::quota::declare_methods(Module::default())),
        ("factory", routes::factory::declare_methods(Module::default())),
        ("doctor", routes::doctor::declare_methods(Module::default())),
    ];
    let mut files = vec![("common", format!("{HEADER}{}", common.render_source(&[])))];
    files.extend(modules.iter().map(|(name, module)| (*name, render_feature_file(module, &common))));
    let union = |methods: &str| {
        let parts: Vec<String> = files.iter().map(|(name, _)| format!("import(\"./{name}.ts\").{methods}")).collect();
        format!("\nexport type {methods} = {};\n", parts.join(" &\n  "))
    };
    files.push(("methods", format!("{HEADER}{}{}", union("EngineMethods"), union("HostMethods"))));
    let messages: String = files.iter().map(|(_, source)| source.as_str()).collect();
    let checksum = format!("{:08x}", crc32fast::hash(messages.as_bytes()));
    files.push(("definitions", render_definitions_file(&checksum)));
    let modules = files.into_iter().map(|(name, source)| (format!("../../extension/generated/{name}.ts"), source));
    modules.chain([("src/checksum.txt".to_owned(), checksum)]).collect()
}

#[test]
fn generated_typescript_is_current() {
    let mut stale = Vec::new();
    for (name, source) in generate_files() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name);
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&source) {
            match std::env::var_os("THRESH_GENERATE") {
                Some(_) => std::fs::write(&path, source).unwrap(),
                None => stale.push(name),
            }
        }
    }
    assert!(stale.is_empty(), "extension/generated is out of date ({stale:?}): run `npm run generate`");
}
