//! Z.AI's search, which is exposed as a tool of an MCP server.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use thresh_host::Call;
use thresh_host::credentials::Credential;
use thresh_host::credentials::{CredentialSource, ZAI_REGIONS};
use thresh_http::json::{MAX_ERROR_MESSAGE_CHARS, UNKNOWN_FORMAT, extract_error_message, get_items, get_string};
use thresh_http::{Client, Request, Response, Url, build_endpoint_url};
use thresh_text::truncate_to_line;

use super::SearchContext;
use crate::search::results::SearchResults;

const MCP_PROTOCOL_VERSION: &str = "2025-03-26";

/// Returns the credential and the origin of its region. Tries the region of the active provider first.
pub(super) fn find_account(call: &Call) -> Result<(Credential, &'static str)> {
    let mut regions = ZAI_REGIONS;
    regions.sort_by_key(|(source, _)| source.provider != call.get_active_provider());
    let find_in_region = |(source, origin): (CredentialSource, _)| Ok((source.find_credential(call)?, origin));
    find_in_region(regions[0]).or_else(|error: anyhow::Error| find_in_region(regions[1]).or(Err(error)))
}

pub(super) fn search_web(context: &SearchContext) -> Result<SearchResults> {
    let (credential, default_url) = find_account(context.call)?;
    let base = context.settings.zai.base_url.clone().or(credential.parse_origin()).unwrap_or(default_url.into());
    let url = build_endpoint_url(&base, "/api/mcp/web_search_prime/mcp")?;
    let mut mcp = McpClient { client: &context.client, url, token: credential.token, session_id: None, last_id: 0 };
    let client = json!({ "name": "thresh", "version": env!("CARGO_PKG_VERSION") });
    mcp.call_method(
        "initialize",
        json!({ "protocolVersion": MCP_PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client }),
    )?;
    mcp.send_message(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
    let tools = mcp.call_method("tools/list", json!({}))?;
    let tool = (get_items(&tools["tools"]).iter().map(|tool| get_string(&tool["name"])))
        .find(|name| matches!(*name, "web_search_prime" | "webSearchPrime"))
        .context("the server lists no search tool")?;
    parse_results(
        &mcp.call_method("tools/call", json!({ "name": tool, "arguments": { "search_query": context.query } }))?,
    )
}

fn parse_results(result: &Value) -> Result<SearchResults> {
    let content = get_string(&result["content"][0]["text"]);
    if result["isError"] == true || content.starts_with("MCP error") {
        let body: Value =
            content.find('{').and_then(|offset| serde_json::from_str(&content[offset..]).ok()).unwrap_or_default();
        match body["error"]["code"].to_string().trim_matches('"') {
            "1302" => bail!("too many requests at once"),
            "1310" => bail!("the plan's search quota is spent"),
            "1113" => bail!("the account has no balance"),
            _ => bail!(truncate_to_line(content, MAX_ERROR_MESSAGE_CHARS)),
        }
    }
    // The result array is sometimes JSON-encoded twice.
    let hits = match serde_json::from_str(content).unwrap_or_default() {
        Value::String(inner_json) => serde_json::from_str(&inner_json).unwrap_or_default(),
        hits => hits,
    };
    let mut results = SearchResults::default();
    for hit in get_items(&hits) {
        results.add_hit(get_string(&hit["title"]), get_string(&hit["link"]), get_string(&hit["content"]));
    }
    ensure!(results.has_hits() || hits == json!([]), UNKNOWN_FORMAT);
    Ok(results)
}

struct McpClient<'a> {
    client: &'a Client,
    url: Url,
    token: String,
    session_id: Option<String>,
    last_id: u32,
}

impl McpClient<'_> {
    fn call_method(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let response =
            self.send_message(&json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }))?;
        self.session_id = response.header("mcp-session-id").map(str::to_owned).or(self.session_id.take());
        let messages = response.into_json_messages()?;
        match messages.iter().find_map(|message| message.get("result")) {
            Some(result) => Ok(result.clone()),
            None => bail!(messages.iter().find_map(extract_error_message).unwrap_or(UNKNOWN_FORMAT.into())),
        }
    }

    fn send_message(&self, message: &Value) -> Result<Response> {
        let request = Request::post(self.url.clone(), message).bearer_auth(&self.token);
        let request = self.session_id.iter().fold(request, |request, id| request.header("mcp-session-id", id));
        self.client.send(&request.header("accept", "application/json, text/event-stream"))
    }
}
