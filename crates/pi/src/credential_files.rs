//! Resolves a credential from Pi's `auth.json` and `models.json`, for a host that runs without Pi.

use std::path::Path;

use anyhow::Result;
use regex::{Captures, Regex};
use serde_json::Value;
use thresh_host::credentials::read_jsonc_file;
use thresh_host::credentials::{CredentialQuery, StoredCredential};
use thresh_http::json::parse_number;
use thresh_os::environment::read_variable;

/// Returns the credential that Pi would resolve for `query.provider`, without renewing a login or running a command.
pub fn read_credential(agent_dir: &Path, query: &CredentialQuery) -> Result<StoredCredential> {
    let auth = &read_jsonc_file(&agent_dir.join("auth.json"))?[query.provider];
    let config = &read_jsonc_file(&agent_dir.join("models.json"))?["providers"][query.provider];
    let is_oauth = auth["type"] == "oauth";
    let is_expired =
        parse_number(&auth["expires"]).is_some_and(|ms| ms < jiff::Timestamp::now().as_millisecond() as f64);
    let (api_key, error) = match auth["key"].as_str().or(config["apiKey"].as_str()) {
        _ if is_oauth && !query.accepts_oauth => (None, None),
        _ if is_oauth && is_expired => (None, Some("Pi's login has expired, and only Pi renews it")),
        _ if is_oauth => (auth["access"].as_str().map(str::to_owned), None),
        Some(key) if key.starts_with('!') => (None, Some("Pi's key comes from a command, which only Pi runs")),
        key => (key.and_then(|key| interpolate_variables(key, &auth["env"])), None),
    };
    let base_url = config["baseUrl"].as_str().or(config["models"][0]["baseUrl"].as_str()).map(str::to_owned);
    Ok(StoredCredential { api_key, authorization: None, is_oauth, base_url, error: error.map(str::to_owned) })
}

/// Expands `$NAME` and `${NAME}` from `overrides` or the environment, and the escapes `$$` and `$!`, as Pi does.
/// Returns `None` if a variable is unset.
fn interpolate_variables(key: &str, overrides: &Value) -> Option<String> {
    if !key.contains('$') {
        return Some(key.to_owned());
    }
    let mut is_resolved = true;
    let pattern = Regex::new(r"(?-u)\$(?:([$!])|\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))").unwrap();
    let key = pattern.replace_all(key, |groups: &Captures| {
        let Some(name) = groups.get(2).or(groups.get(3)).map(|name| name.as_str()) else { return groups[1].to_owned() };
        let value = overrides[name].as_str().map(str::to_owned).or_else(|| read_variable(name));
        is_resolved &= value.is_some();
        value.unwrap_or_default()
    });
    is_resolved.then(|| key.into_owned())
}
