//! Looks up a service's credential in the host and in the environment.

use anyhow::{Result, bail};
use thresh_http::Url;
use thresh_os::environment::read_variable;

use super::{CredentialQuery, StoredCredential};
use crate::Call;

/// A resolved credential. It has no `Debug`, so that it cannot be logged.
pub struct Credential {
    pub token: String,
    /// True for a subscription's OAuth token, false for an API key.
    pub is_oauth: bool,
    /// The base URL that the host uses for the provider. A gateway's key must be sent to that gateway, not to the
    /// vendor.
    pub base_url: Option<String>,
}

impl Credential {
    /// Returns the scheme, host and port of [`Credential::base_url`].
    pub fn parse_origin(&self) -> Option<String> {
        Some(Url::parse(self.base_url.as_deref()?).ok()?.origin().ascii_serialization())
    }
}

/// The provider id and the environment variables that can supply one service's credential.
#[derive(Debug, Clone, Copy)]
pub struct CredentialSource {
    /// Pi's provider id, if the service is a model provider.
    pub provider: Option<&'static str>,
    pub variables: &'static [&'static str],
    pub accepts_oauth: bool,
}

/// No credential is configured, as opposed to an unusable one. Contains the setup hint.
#[derive(Debug, thiserror::Error)]
#[error("no credential: {0}")]
pub struct MissingCredential(pub String);

impl CredentialSource {
    pub const fn from_provider(provider: &'static str, variables: &'static [&'static str]) -> Self {
        Self { provider: Some(provider), variables, accepts_oauth: true }
    }

    pub const fn from_variables(variables: &'static [&'static str]) -> Self {
        Self { provider: None, variables, accepts_oauth: false }
    }

    pub const fn without_oauth(self) -> Self {
        Self { accepts_oauth: false, ..self }
    }

    /// Describes how to configure the credential.
    pub fn format_setup_hint(&self) -> String {
        let variable_hint = self.variables.first().map(|name| format!("set {name}"));
        let key_hint = if self.accepts_oauth { "" } else { " with an API key" };
        let login_hint = self.provider.map(|provider| format!("use /login in Pi for {provider}{key_hint}"));
        variable_hint.into_iter().chain(login_hint).collect::<Vec<_>>().join(", or ")
    }

    /// Returns the host's credential, else the first one in `variables`, which is Pi's precedence. Fails with
    /// [`MissingCredential`] if there is none.
    pub fn find_credential(&self, call: &Call) -> Result<Credential> {
        let query = self.provider.map(|provider| CredentialQuery { provider, accepts_oauth: self.accepts_oauth });
        let stored = query.map(|query| call.host.read_credential(call, &query)).transpose()?.unwrap_or_default();
        let StoredCredential { api_key, authorization, is_oauth, base_url, error } = stored;
        // Kimi's OAuth login supplies only a header. Without `accepts_oauth` it is ignored, as it may contain a
        // subscription's token.
        let bearer = authorization
            .filter(|_| self.accepts_oauth)
            .and_then(|header| Some(header.strip_prefix("Bearer ")?.into()));
        let is_usable = |token: &String| !token.is_empty() && (self.accepts_oauth || !token.starts_with("sk-ant-oat"));
        if let Some(token) = api_key.or(bearer).map(|token| token.trim().to_owned()).filter(is_usable) {
            return Ok(Credential { token, is_oauth, base_url });
        }
        match (self.variables.iter().filter_map(|name| read_variable(name)).find(is_usable), error) {
            (Some(token), _) => Ok(Credential { token, is_oauth: false, base_url }),
            (None, Some(error)) => bail!("{error}: {}", self.format_setup_hint()),
            (None, None) => Err(MissingCredential(self.format_setup_hint()).into()),
        }
    }
}
