//! Dialogs and status output.

use anyhow::Result;
use serde::Serialize;
use ts_rs::TS;

use crate::{Call, ToolReply};

/// The user interface. The defaults are those of a host without one: dialogs are dismissed and output is dropped.
///
/// A dialog closes when `call` is cancelled.
pub trait Ui {
    fn confirm(&self, _call: &Call, _title: &str, _message: &str) -> Result<bool> {
        Ok(false)
    }

    fn select_option(&self, _call: &Call, _title: &str, _options: &[String]) -> Result<Option<String>> {
        Ok(None)
    }

    fn read_input(&self, _call: &Call, _title: &str, _placeholder: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn notify(&self, _level: Level, _message: &str) {}

    /// Sets the footer segment `key`. `None` removes it.
    fn set_status(&self, _key: &'static str, _text: Option<&str>) {}

    /// Sets the lines of the widget `key` below the editor. An empty list removes it.
    fn set_widget(&self, _key: &'static str, _lines: Vec<String>) {}

    /// Shows the progress of the tool that `call` runs.
    fn update_tool(&self, _call: &Call, _progress: ToolReply) {}

    /// Appends to the assistant message that `call` generates.
    fn stream_chunk(&self, _call: &Call, _chunk: MessageChunk) {}
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// A delta of a streamed assistant message.
#[derive(Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MessageChunk {
    pub thinking: bool,
    pub starts_block: bool,
    pub text: String,
}
