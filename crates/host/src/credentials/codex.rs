//! The OAuth login of a ChatGPT subscription, from the host or from `codex login`. An exhausted subscription responds
//! with its reset time in `error.resets_at`.

use anyhow::{Result, bail};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;
use thresh_http::{Client, Request, Response, Url, build_endpoint_url};
use thresh_os::environment::read_path_variable;

use super::jsonc::read_jsonc_file;
use super::source::{CredentialSource, MissingCredential};
use crate::Call;

const LOGIN_HINT: &str = "run `codex login`, or use /login in Pi for openai-codex";

pub struct CodexLogin {
    token: String,
    account_id: Option<String>,
    base_url: Option<String>,
}

impl CodexLogin {
    pub fn find(call: &Call) -> Result<Self> {
        let host_error = match CredentialSource::from_provider("openai-codex", &[]).find_credential(call) {
            Ok(credential) => {
                return Ok(Self {
                    account_id: parse_account_id(&credential.token),
                    token: credential.token,
                    base_url: credential.base_url,
                });
            }
            Err(error) if error.is::<MissingCredential>() => MissingCredential(LOGIN_HINT.to_owned()).into(),
            Err(error) => error,
        };
        let home = read_path_variable("CODEX_HOME").or_else(|| Some(std::env::home_dir()?.join(".codex")));
        let tokens =
            &home.map(|home| read_jsonc_file(&home.join("auth.json"))).transpose()?.unwrap_or_default()["tokens"];
        let Some(token) = tokens["access_token"].as_str() else { return Err(host_error) };
        let account_id = tokens["account_id"].as_str().map(str::to_owned).or_else(|| parse_account_id(token));
        Ok(Self { token: token.to_owned(), account_id, base_url: None })
    }

    /// Appends `path` to `setting`, else to the host's base URL, else to the default one.
    pub fn build_url(&self, setting: Option<&str>, path: &str) -> Result<Url> {
        build_endpoint_url(setting.or(self.base_url.as_deref()).unwrap_or("https://chatgpt.com/backend-api"), path)
    }

    pub fn send_request(&self, client: &Client, request: Request) -> Result<Response> {
        let mut request = request.bearer_auth(&self.token).header("originator", "thresh");
        if let Some(account_id) = &self.account_id {
            request = request.header("chatgpt-account-id", account_id);
        }
        match client.send(&request)? {
            response if response.status == 401 => bail!("the ChatGPT login has expired: {LOGIN_HINT}"),
            response => Ok(response),
        }
    }
}

/// Reads the account id from the JWT claims of `token`.
fn parse_account_id(token: &str) -> Option<String> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    claims["https://api.openai.com/auth"]["chatgpt_account_id"].as_str().map(str::to_owned)
}
