//! Access to providers: credentials, the active provider and an HTTP client.
//!
//! A [`CredentialSource`] looks up a credential in the host and then in the environment. Nothing is written.

mod codex;
mod jsonc;
mod source;
mod zai;

use std::time::Duration;

use anyhow::Result;
pub use codex::CodexLogin;
pub use jsonc::read_jsonc_file;
use serde::{Deserialize, Serialize};
pub use source::{Credential, CredentialSource, MissingCredential};
use thresh_http::Client;
use ts_rs::TS;
pub use zai::ZAI_REGIONS;

use crate::Call;

pub trait Credentials {
    /// Returns what the host stores for `query.provider`.
    fn read_credential(&self, _call: &Call, _query: &CredentialQuery) -> Result<StoredCredential> {
        Ok(StoredCredential::default())
    }

    /// Returns the provider to assume if the session has no model.
    fn get_default_provider(&self) -> Option<&str> {
        None
    }

    /// Returns the `httpProxy` setting, unless the host has exported it to the environment, as Pi does.
    fn get_proxy_setting(&self) -> Option<&str> {
        None
    }
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CredentialQuery {
    pub provider: &'static str,
    /// If false, the host does not return a subscription's OAuth token.
    pub accepts_oauth: bool,
}

/// A provider's entry in the host. It has no `Debug`, so that it cannot be logged.
#[derive(Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StoredCredential {
    pub api_key: Option<String>,
    /// The `Authorization` header, which some OAuth providers supply instead of `api_key`.
    pub authorization: Option<String>,
    pub is_oauth: bool,
    /// The base URL that the host uses for this provider.
    pub base_url: Option<String>,
    /// The reason why the stored credential is unusable.
    pub error: Option<String>,
}

/// The settings of one HTTP service.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ServiceSettings {
    pub base_url: Option<String>,
}

impl Call {
    /// Returns the provider of the session's model, or else the host's default provider.
    pub fn get_active_provider(&self) -> Option<&str> {
        self.session.model.as_ref().map(|model| model.provider.as_str()).or(self.host.get_default_provider())
    }

    /// Creates a client that is cancelled with this call. Its requests must finish within `timeout` of its first use.
    pub fn create_http_client(&self, timeout: Duration) -> Client {
        Client::new(self.cancellation.clone(), timeout, self.host.get_proxy_setting().map(str::to_owned))
    }
}
