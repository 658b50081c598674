//! Loads the inputs of a [`Resolver`] from the host.

use crate::Call;
use crate::Model;
use anyhow::{Context, Result};

use super::{Preference, Resolver};

/// All or part of Pi's model catalog, and the user's provider preference.
#[derive(Default)]
pub struct ModelCatalog {
    pub catalog: Vec<Model>,
    pub preference: Preference,
}

impl ModelCatalog {
    pub fn load_all(call: &Call) -> Result<Self> {
        Self::load_provider(call, None)
    }

    /// Loads only the session's provider unless `names` has a model id: the full list dominates a subagent's start time.
    pub fn load_for_names<'a>(call: &Call, mut names: impl Iterator<Item = Option<&'a str>>) -> Result<Self> {
        let has_model_id = names.any(|name| name.is_some_and(|name| name != "fast"));
        let session = call.session.model.as_ref().filter(|_| !has_model_id);
        Self::load_provider(call, session.map(|model| model.provider.clone()))
    }

    fn load_provider(call: &Call, provider: Option<String>) -> Result<Self> {
        let catalog = call.host.list_models(call, provider.as_deref()).context("cannot list Pi's models")?;
        Ok(Self { catalog, preference: Preference::new(&call.host.read_provider_preference(call)?)? })
    }

    pub fn create_resolver<'a>(&'a self, call: &'a Call) -> Resolver<'a> {
        let session = call.session.model.as_ref();
        Resolver { catalog: &self.catalog, session, preferred: &self.preference.providers }
    }
}
