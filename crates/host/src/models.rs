//! Resolution of a model name to a model with credentials.
//!
//! A [`Resolver`] holds Pi's catalog, the session's model and the user's provider [`Preference`]. It maps a name
//! to a [`Resolved`] model and the reason for the choice. Subagents, phases and the curator all use it.

mod catalog;
mod fast;
mod names;
mod preference;
mod registry;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::fmt;

use crate::Model;
use anyhow::{Context, Result, anyhow};
pub use catalog::ModelCatalog;
pub use fast::{find_fast_model, list_fast_models};
use names::MatchQuality;
pub use names::{find_matching_models, suggest_names};
pub use preference::{Preference, PreferenceSource, RawPreference};
pub use registry::{Completion, CompletionRequest, Models};

use crate::definitions::Thinking;

#[derive(Debug, Clone, Copy)]
pub struct Resolver<'a> {
    pub catalog: &'a [Model],
    pub session: Option<&'a Model>,
    /// [`Preference::providers`], or none.
    pub preferred: &'a [String],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Resolved<'a> {
    pub model: &'a Model,
    pub reason: Reason,
    /// The level in the name's suffix, as in `sonnet:high`.
    pub thinking: Option<Thinking>,
}

/// The reason for a model choice. Among providers, an earlier variant has priority.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The provider's 1-based position in the preference.
    Preferred(usize),
    SessionProvider,
    NamedProvider,
    HasCredentials,
    SessionModel,
    Fast,
    NoFastModel,
}

impl<'a> Resolver<'a> {
    /// `name` is an id, `provider/id`, `fast` for the session provider's fast model, or `inherit`.
    /// No name is the same as `inherit`: the session's model.
    pub fn resolve(&self, name: Option<&str>) -> Result<Resolved<'a>> {
        let name = name.map_or("inherit", str::trim);
        // As in Pi, an id that contains a colon takes precedence over a thinking suffix.
        let suffixed = name.rsplit_once(':').filter(|_| names::find_matches(name, self.catalog).is_empty());
        let suffixed = suffixed.and_then(|(name, level)| Some((name, Some(Thinking::from_name(level)?))));
        let (name, thinking) = suffixed.unwrap_or((name, None));
        let session = || self.session.context("the session has no model; choose one with /model");
        let (model, reason) = match name.to_lowercase().as_str() {
            "inherit" => (session()?, Reason::SessionModel),
            "fast" => find_fast_model(session()?, self.catalog)
                .map_or((session()?, Reason::NoFastModel), |model| (model, Reason::Fast)),
            _ => self.find_model(name)?,
        };
        Ok(Resolved { model, reason, thinking })
    }

    fn find_model(&self, name: &str) -> Result<(&'a Model, Reason)> {
        let candidates = names::find_matches(name, self.catalog);
        let usable = candidates.iter().filter(|(model, _)| model.has_credentials);
        // The last sort key selects the newest dated version of a model.
        let best = usable
            .map(|&(model, quality)| (self.classify_reason(model, quality), quality, model))
            .min_by_key(|&(reason, quality, model)| (reason, quality, Reverse(names::extract_date(&model.id))));
        if let Some((reason, _, model)) = best {
            return Ok((model, reason));
        }
        let mut providers: Vec<&str> = candidates.iter().map(|(model, _)| model.provider.as_str()).collect();
        providers.sort_unstable();
        providers.dedup();
        Err(match (providers.is_empty(), names::suggest_names(name, self.catalog)) {
            (false, _) => anyhow!(
                "no provider of the model \"{name}\" has credentials. It is offered by {}: \
                 sign in to one with /login in Pi, or set its API key",
                providers.join(", ")
            ),
            (true, suggestions) if suggestions.is_empty() => {
                anyhow!("no provider offers the model \"{name}\"; see `pi --list-models`")
            }
            (true, suggestions) => {
                anyhow!("no provider offers the model \"{name}\". Did you mean {}?", suggestions.join(", "))
            }
        })
    }

    fn classify_reason(&self, model: &Model, quality: MatchQuality) -> Reason {
        match self.preferred.iter().position(|provider| provider.eq_ignore_ascii_case(&model.provider)) {
            Some(index) => Reason::Preferred(index + 1),
            None if self.session.is_some_and(|session| session.provider == model.provider) => Reason::SessionProvider,
            None if quality.has_provider_prefix => Reason::NamedProvider,
            None => Reason::HasCredentials,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Preferred(position) => write!(formatter, "preferred provider {position}"),
            Self::SessionProvider => formatter.write_str("the session's provider offers it"),
            Self::NamedProvider => formatter.write_str("the provider is named"),
            Self::HasCredentials => formatter.write_str("this provider offers it and has credentials"),
            Self::SessionModel => formatter.write_str("the session's model"),
            Self::Fast => formatter.write_str("the fast model of the session's provider"),
            Self::NoFastModel => formatter.write_str("the session's model, as its provider has no fast one"),
        }
    }
}
