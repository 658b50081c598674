//! [`Models`] through Pi's model registry.

use anyhow::Result;
use serde::Serialize;
use thresh_host::models::{Completion, CompletionRequest, RawPreference};
use thresh_host::{Call, Model, Models};
use ts_rs::TS;

use super::PiHost;
use crate::protocol::methods;

methods! {
    engine {}
    host {
        "models/list": ListModels => Vec<Model>,
        "models/complete": CompletionRequest => Completion,
        "models/preference": ReadRawPreference => RawPreference,
    }
}

#[derive(Serialize, TS)]
struct ListModels {
    provider: Option<String>,
}

#[derive(Serialize, TS)]
struct ReadRawPreference {}

impl Models for PiHost {
    fn list_models(&self, call: &Call, provider: Option<&str>) -> Result<Vec<Model>> {
        self.request(call, &ListModels { provider: provider.map(Into::into) })
    }

    fn complete_prompt(&self, call: &Call, request: &CompletionRequest) -> Result<Completion> {
        self.request(call, request)
    }

    fn read_provider_preference(&self, call: &Call) -> Result<RawPreference> {
        self.request(call, &ReadRawPreference {})
    }
}
