//! Restores the docs section of the system prompt, which the adapter shortens.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::environment::{DocsPosition, DocsScope, Variables};

/// Sent before a user prompt if `PI_CLAUDE_OAUTH_REINJECT_SCOPE` is set.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct DocsRequest {
    pub prompt: String,
    /// Includes Pi's unshortened docs section.
    pub system_prompt: String,
}

#[derive(Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RestoredDocs {
    pub text: String,
    pub position: DocsPosition,
}

pub(crate) fn restore_docs(request: &DocsRequest, variables: &Variables) -> Result<Option<RestoredDocs>> {
    let is_requested = match variables.docs_scope {
        DocsScope::Never => false,
        DocsScope::Always => true,
        DocsScope::PiOnly => {
            request.prompt.split(|c: char| !c.is_alphanumeric()).any(|word| word.eq_ignore_ascii_case("pi"))
        }
    };
    let Some(position) = variables.docs_position.filter(|_| is_requested) else { return Ok(None) };
    let docs = match (find_section(&request.system_prompt, "docs"), &variables.docs_file) {
        (Some(docs), _) => docs.to_owned(),
        (None, Some(path)) => std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}, which PI_CLAUDE_OAUTH_DOCS_FILE names", path.display()))?,
        (None, None) => return Ok(None),
    };
    let tag = if position == DocsPosition::Inside { "system-reminder" } else { "pi-docs" };
    let text = format!("<{tag}>\n{}\n</{tag}>", docs.trim_start_matches('\u{feff}').trim());
    Ok(Some(RestoredDocs { text, position }))
}

/// Returns the content of the `<name>` section of Pi's system prompt.
pub(crate) fn find_section<'a>(prompt: &'a str, name: &str) -> Option<&'a str> {
    Some(prompt.split_once(&format!("<{name}>\n"))?.1.split_once(&format!("\n</{name}>"))?.0)
}
