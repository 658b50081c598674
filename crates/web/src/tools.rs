//! The `web_search` and `web_fetch` tools.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use thresh_host::{Call, CommandSpec, Feature, ToolReply, ToolSpec, Usage};
use thresh_text::terminal::strip_control_sequences;

use crate::fetch::fetch_url;
use crate::search::search_web;

pub fn describe_feature() -> Feature {
    Feature {
        name: "web",
        tools: vec![
            ToolSpec::new::<SearchArguments>("web_search", "Search the web. Returns titles, URLs and snippets."),
            ToolSpec::new::<FetchArguments>("web_fetch", "Read a web page or PDF as Markdown, cut to the intent."),
        ],
        commands: vec![CommandSpec {
            name: "search",
            description: "Choose the web search backend: provider <name|auto>",
        }],
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct SearchArguments {
    query: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct FetchArguments {
    url: String,
    /// What you need from it
    intent: Option<String>,
}

pub fn run_search_tool(call: &Call, SearchArguments { query }: SearchArguments) -> Result<ToolReply> {
    Ok(run_with_usage(|usage| search_web(call, &query, None, usage).map(ToolReply::text)))
}

pub fn run_fetch_tool(call: &Call, FetchArguments { url, intent }: FetchArguments) -> Result<ToolReply> {
    let intent = intent.unwrap_or_default();
    Ok(run_with_usage(|usage| {
        let page = fetch_url(call, &url, &intent, usage)?;
        Ok(ToolReply { details: json!(page.build_details()), ..ToolReply::text(page.text) })
    }))
}

/// Converts the result of `operation` to a tool reply, which includes the usage even if `operation` fails.
fn run_with_usage(operation: impl FnOnce(&mut Usage) -> Result<ToolReply>) -> ToolReply {
    let mut usage = Usage::default();
    let create_error = |error| ToolReply { is_error: true, ..ToolReply::text(format!("{error:#}")) };
    let reply = operation(&mut usage).unwrap_or_else(create_error);
    let text = strip_control_sequences(&reply.text);
    ToolReply { text, usage: (usage != Usage::default()).then_some(usage), ..reply }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use thresh_host::testing::TestHost;

    use super::*;

    #[test]
    fn invalid_arguments_produce_error_replies() {
        let directory = tempfile::tempdir().unwrap();
        let call = Arc::new(TestHost::new(directory.path())).create_call();
        let create_error = |text| ToolReply { is_error: true, ..ToolReply::text(text) };
        let reply = run_search_tool(&call, SearchArguments { query: " ".into() }).unwrap();
        assert_eq!(reply, create_error("the query is empty"));
        let reply = run_fetch_tool(&call, FetchArguments { url: "data:,text".into(), intent: None }).unwrap();
        assert_eq!(reply, create_error("only http and https URLs can be fetched"));
    }

    #[test]
    fn failed_operation_still_reports_usage() {
        let reply = run_with_usage(|usage| {
            usage.input = 7;
            anyhow::bail!("no results")
        });
        assert_eq!((reply.is_error, reply.usage.map(|usage| usage.input)), (true, Some(7)));
    }
}
