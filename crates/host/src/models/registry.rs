//! The host's model registry.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::preference::RawPreference;
use crate::{Call, Model, Usage};

pub trait Models {
    /// Lists the models of `provider`, or the whole catalog, which has over a thousand entries.
    fn list_models(&self, _call: &Call, _provider: Option<&str>) -> Result<Vec<Model>> {
        Ok(Vec::new())
    }

    fn complete_prompt(&self, _call: &Call, _request: &CompletionRequest) -> Result<Completion> {
        bail!("this host cannot call a model")
    }

    fn read_provider_preference(&self, _call: &Call) -> Result<RawPreference> {
        Ok(RawPreference::default())
    }
}

impl Model {
    /// Returns the output limit for an answer of `answer_tokens`. Providers count reasoning against that limit, so a
    /// model that cannot disable reasoning also gets Pi's default thinking budget for `low` or `medium`.
    pub fn compute_max_output_tokens(&self, answer_tokens: u32) -> u32 {
        answer_tokens
            + match self.min_thinking_level.as_deref() {
                None => 0,
                Some("minimal" | "low") => 2048,
                Some(_) => 8192,
            }
    }
}

/// One model call, with reasoning off or at [`Model::min_thinking_level`].
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CompletionRequest {
    pub provider: String,
    pub model: String,
    pub system: String,
    pub prompt: String,
    pub max_tokens: u32,
    pub timeout_ms: u64,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Completion {
    pub text: String,
    /// Pi's `stopReason`: `stop`, `length`, `error` or `aborted`.
    pub stop_reason: String,
    pub error: Option<String>,
    pub usage: Usage,
}

impl Completion {
    /// Returns the provider's error, or the reason why the reply is incomplete.
    pub fn describe_failure(&self) -> Option<String> {
        let format_length_error = || format!("its reply reached the output limit after {} tokens", self.usage.output);
        self.error.clone().or_else(|| (self.stop_reason == "length").then(format_length_error))
    }
}
