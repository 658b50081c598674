//! Markdown files with YAML front matter, such as agents and phases.
//!
//! [`parse`] reads one text into a [`Definition`]: the keys that all kinds share, and a kind's own [`Keys`].
//! [`load_catalog`] overlays directories of such files on the built-in definitions and returns a [`Catalog`], in which an
//! invalid file is a [`Problem`] that affects only its own name.

mod catalog;
mod front_matter;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;

pub use catalog::{Catalog, MAX_FILE_BYTES, Problem, load_catalog};
pub use front_matter::{FrontMatter, ParseError};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Definition<K> {
    /// The `name` key, or else the stem.
    pub name: String,
    /// The file's name without `.md`.
    pub stem: String,
    /// `None` for a built-in definition.
    pub path: Option<PathBuf>,
    pub description: String,
    pub model: Option<String>,
    /// `None` if the file has no `tools` key, which differs from `tools: []`.
    pub tools: Option<Vec<String>>,
    pub thinking: Option<Thinking>,
    pub keys: K,
    /// The text after the front matter, trimmed and with LF line endings.
    pub prompt: String,
    /// One warning for each unknown key.
    pub warnings: Vec<ParseError>,
}

/// The keys that only one kind of definition has.
pub trait Keys: Sized {
    fn read(front_matter: &mut FrontMatter) -> Result<Self, ParseError>;
}

impl Keys for () {
    fn read(_: &mut FrontMatter) -> Result<Self, ParseError> {
        Ok(())
    }
}

/// Pi's thinking levels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    #[serde(alias = "false", alias = "no", alias = "none")]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Thinking {
    pub fn from_name(level: &str) -> Option<Self> {
        serde_json::from_value(level.to_lowercase().into()).ok()
    }
}

impl fmt::Display for Thinking {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

pub fn parse<K: Keys>(stem: &str, text: &str) -> Result<Definition<K>, ParseError> {
    let (mut front_matter, prompt) = FrontMatter::split(text)?;
    Ok(Definition {
        name: front_matter.read_string("name")?.unwrap_or_else(|| stem.to_owned()),
        stem: stem.to_owned(),
        path: None,
        description: front_matter.read_string("description")?.unwrap_or_default(),
        model: front_matter.read_string("model")?,
        tools: front_matter.read_list("tools")?,
        thinking: front_matter.read_enum("thinking")?,
        keys: K::read(&mut front_matter)?,
        prompt,
        warnings: front_matter.into_unused_key_warnings(),
    })
}

/// Splits `requested` into the names in `existing`, with its letter case, and the unknown names.
pub fn partition_tools(requested: &[String], existing: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut known, mut unknown) = (Vec::new(), Vec::new());
    for name in requested {
        let exact = existing.iter().find(|tool| *tool == name);
        match exact.or_else(|| existing.iter().find(|tool| tool.eq_ignore_ascii_case(name))) {
            Some(tool) if known.contains(tool) => {}
            Some(tool) => known.push(tool.clone()),
            None => unknown.push(name.clone()),
        }
    }
    (known, unknown)
}
