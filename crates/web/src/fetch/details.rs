//! Describes a fetch result for the terminal and for the savings line.

use std::io::{self, Cursor};

use serde::Serialize;
use thresh_host::expand::ExcerptDetails;
use thresh_output::{Origin, OutputStore, SavedPart, select_preview, truncate_output};
use thresh_text::tokens::estimate_tokens;
use ts_rs::TS;

use super::render::SUPPLEMENT_HEADING;

pub struct FetchedPage {
    /// The result for the model.
    pub text: String,
    /// `None` if `text` has all of the main content.
    pub(super) excerpt: Option<ExcerptDetails>,
    /// The intent, or the URL fragment that served as one.
    pub(super) intent: String,
    /// For each line that precedes the page's text, whether it is a warning.
    pub(super) notice_lines: Vec<bool>,
}

/// The `details` of a `web_fetch` result.
#[derive(Debug, Serialize, TS)]
pub struct FetchDetails {
    #[serde(rename = "thresh", skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    excerpt: Option<ExcerptDetails>,
    /// The indices of the result's lines that a collapsed call shows.
    #[serde(rename = "preview")]
    preview_indices: Vec<usize>,
    /// The number of the result's lines that precede the page's text.
    #[serde(rename = "notices")]
    notice_line_count: usize,
    /// The index of the result's line at which the text from outside the main content starts.
    #[serde(rename = "supplement", skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    supplement_index: Option<usize>,
}

impl FetchedPage {
    pub(super) fn from_text(text: String) -> Self {
        Self { text, excerpt: None, intent: String::new(), notice_lines: Vec::new() }
    }

    pub(super) fn prepend_notice(mut self, notice: &str, is_warning: bool) -> Self {
        self.notice_lines.splice(..0, notice.split('\n').map(|_| is_warning));
        Self { text: format!("{notice}\n{}", self.text), ..self }
    }

    pub(crate) fn build_details(&self) -> FetchDetails {
        let notice_line_count = self.notice_lines.len();
        let warning_indices = (0..notice_line_count).filter(|index| self.notice_lines[*index]);
        FetchDetails {
            excerpt: self.excerpt.clone(),
            preview_indices: warning_indices
                .chain(select_preview(&self.text, notice_line_count, &self.intent))
                .collect(),
            notice_line_count,
            supplement_index: self.text.lines().position(|line| line == SUPPLEMENT_HEADING),
        }
    }
}

/// The saving of `result` is relative to stock Pi's `read` of a file that contains `main_content`.
pub(super) fn describe_excerpt(
    store: &OutputStore,
    SavedPart { id, shown_ranges, total_line_count }: SavedPart,
    main_content: &str,
    result: &str,
) -> io::Result<ExcerptDetails> {
    let baseline = truncate_output(&mut Cursor::new(main_content), Origin::File, store.size_limits())?;
    Ok(ExcerptDetails {
        saved_path: Some(store.path(&id)),
        id,
        shown_line_count: shown_ranges.iter().map(|(first, last)| last + 1 - first).sum(),
        total_line_count,
        shown_ranges: Some(shown_ranges),
        saved_tokens: Some(estimate_tokens(&baseline.text) as i64 - estimate_tokens(result) as i64),
        ..ExcerptDetails::default()
    })
}
