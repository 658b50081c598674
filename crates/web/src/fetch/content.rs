//! The text of a fetched document.

use serde::{Deserialize, Serialize};
use thresh_page::{CalloutLines, LineKind};
use thresh_text::terminal::strip_control_sequences;

#[derive(Serialize, Deserialize)]
pub(super) struct Content {
    /// Empty if the document has no title.
    pub title: String,
    pub text: String,
    /// A synthetic file name, whose extension gives the selector the content type.
    pub name: String,
    pub full_page: Option<FullPage>,
    pub callouts: Vec<CalloutLines>,
    pub has_scripted_content: bool,
}

/// The full page, present if [`Content::text`] is only its main content.
#[derive(Serialize, Deserialize)]
pub(super) struct FullPage {
    pub text: String,
    pub line_kinds: Vec<LineKind>,
    pub extra_bytes: usize,
}

impl Content {
    pub(super) fn new(text: &str, extension: &str) -> Self {
        // A lone CR is a line break; stripping it as a control character would join two words.
        let text = if text.contains('\r') { &text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
        Self {
            title: String::new(),
            text: strip_control_sequences(text),
            name: format!("page.{extension}"),
            full_page: None,
            callouts: Vec::new(),
            has_scripted_content: false,
        }
    }
}
