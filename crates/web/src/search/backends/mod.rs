//! The search backends: names, required configuration and dispatch.

mod anthropic;
mod bridge;
mod duckduckgo;
mod google;
mod responses;
mod services;
mod zai;

use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail};
use thresh_host::Call;
use thresh_host::Usage;
use thresh_host::credentials::Credential;
use thresh_host::credentials::{CodexLogin, CredentialSource, MissingCredential};
use thresh_http::Client;
use thresh_text::format_suggestion;

use super::results::SearchResults;
use crate::claude;
use crate::settings::WebSettings;
use crate::usage::{add_costs, find_prices};

pub(super) const AUTO: &str = "auto";
const SEARCH_INSTRUCTION: &str =
    "Search the web for the query. Answer in a few sentences from what you find, citing sources.";
const NO_SEARCH_ERROR: &str = "the model answered without searching";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backend {
    Zai,
    Google,
    OpenAi,
    Xai,
    Anthropic,
    Codex,
    ClaudeBridge,
    Searxng,
    Brave,
    Tavily,
    Exa,
    DuckDuckGo,
}

impl Backend {
    pub(crate) const ALL: [Self; 12] = {
        use Backend::*;
        [Zai, Google, OpenAi, Xai, Anthropic, Codex, ClaudeBridge, Searxng, Brave, Tavily, Exa, DuckDuckGo]
    };

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Zai => "zai",
            Self::Google => "google",
            Self::OpenAi => "openai",
            Self::Xai => "xai",
            Self::Anthropic => "anthropic",
            Self::Codex => "codex",
            Self::ClaudeBridge => "claude-bridge",
            Self::Searxng => "searxng",
            Self::Brave => "brave",
            Self::Tavily => "tavily",
            Self::Exa => "exa",
            Self::DuckDuckGo => "duckduckgo",
        }
    }

    /// Lists the valid backend names, including `auto`.
    pub(crate) fn list_names() -> impl Iterator<Item = &'static str> {
        [AUTO].into_iter().chain(Self::ALL.map(Self::name))
    }

    /// Parses `name` case-insensitively. Returns `None` for `auto`.
    pub(super) fn parse(name: &str) -> Result<Option<Self>> {
        let name = name.trim().to_lowercase();
        let backend = Self::ALL.into_iter().find(|backend| backend.name() == name);
        if backend.is_none() && name != AUTO {
            let names: Vec<&str> = Self::list_names().collect();
            let hint = format_suggestion(&name, names.clone());
            bail!("\"{name}\" is not a search backend{hint}\nChoose from: {}", names.join(", "));
        }
        Ok(backend)
    }

    /// Lists the candidates for `auto` in order of priority. The first configured one is used.
    pub(super) fn list_auto_candidates(call: &Call) -> Vec<Self> {
        let native = match call.get_active_provider().unwrap_or_default() {
            "zai" | "zai-coding-cn" => Some(Self::Zai),
            "google" => Some(Self::Google),
            "openai" => Some(Self::OpenAi),
            "xai" => Some(Self::Xai),
            "anthropic" => Some(Self::Anthropic),
            "openai-codex" => Some(Self::Codex),
            _ => None,
        };
        native.into_iter().chain([Self::Searxng, Self::Brave, Self::Tavily, Self::Exa, Self::DuckDuckGo]).collect()
    }

    /// Checks the backend's credential or executable without searching. Fails with [`MissingCredential`] if it is not configured.
    pub(super) fn check_configuration(self, call: &Call, settings: &WebSettings) -> Result<()> {
        let check_source = |source: CredentialSource| source.find_credential(call).map(drop);
        match self {
            Self::Zai => zai::find_account(call).map(drop),
            Self::Google => check_source(google::CREDENTIAL_SOURCE),
            Self::OpenAi => check_source(responses::OPENAI_SOURCE),
            Self::Xai => check_source(responses::XAI_SOURCE),
            Self::Anthropic => check_source(anthropic::CREDENTIAL_SOURCE),
            Self::Codex => CodexLogin::find(call).map(drop),
            Self::ClaudeBridge => claude::find_executable(&settings.claude_bridge).map(drop),
            Self::Searxng => services::find_searxng_base_url(settings).map(drop).map_err(MissingCredential::into),
            Self::Brave => check_source(services::BRAVE_SOURCE),
            Self::Tavily => check_source(services::TAVILY_SOURCE),
            Self::Exa => check_source(services::EXA_SOURCE),
            Self::DuckDuckGo => Ok(()),
        }
    }

    pub(super) fn search(self, context: &mut SearchContext) -> Result<SearchResults> {
        match self {
            Self::Zai => zai::search_web(context),
            Self::Google => google::search_web(context),
            Self::OpenAi => responses::search_openai(context),
            Self::Xai => responses::search_xai(context),
            Self::Anthropic => anthropic::search_web(context),
            Self::Codex => responses::search_codex(context),
            Self::ClaudeBridge => bridge::search_web(context),
            Self::Searxng => services::search_searxng(context),
            Self::Brave => services::search_brave(context),
            Self::Tavily => services::search_tavily(context),
            Self::Exa => services::search_exa(context),
            Self::DuckDuckGo => duckduckgo::search_web(context),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// The inputs of one search on one backend, and its usage accumulator.
pub(super) struct SearchContext<'a> {
    call: &'a Call,
    settings: &'a WebSettings,
    client: Client,
    query: &'a str,
    usage: &'a mut Usage,
}

impl<'a> SearchContext<'a> {
    pub(super) fn new(call: &'a Call, settings: &'a WebSettings, query: &'a str, usage: &'a mut Usage) -> Self {
        Self {
            call,
            settings,
            client: call.create_http_client(Duration::from_secs(settings.search_seconds)),
            query,
            usage,
        }
    }

    /// Builds the prompt for a model-based backend.
    fn build_prompt(&self) -> String {
        format!("{SEARCH_INSTRUCTION}\n\nQuery: {}", self.query)
    }

    fn record_usage(&mut self, provider: &str, model: &str, token_usage: Usage, fee_usd: f64) {
        *self.usage += add_costs(token_usage, find_prices(self.call, provider, model), fee_usd);
    }
}

/// Returns `setting`, else the base URL that Pi uses for `credential`, else `default_url`.
fn select_base_url<'a>(setting: &'a Option<String>, credential: &'a Credential, default_url: &'a str) -> &'a str {
    setting.as_deref().or(credential.base_url.as_deref()).unwrap_or(default_url)
}
