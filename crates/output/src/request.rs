//! The description of a text and its intent, and the hints that its command implies.

use std::borrow::Cow;

use thresh_document::{ContentType, LineNumbering, Origin};
use thresh_selector::{OutputHints, OutputKind};
use thresh_shell::CommandAnalysis;

/// An intent, and the provenance of the text that it applies to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    pub intent: &'a str,
    pub path: Option<&'a str>,
    pub command: Option<&'a str>,
    /// If `None`, the hints are derived from `command`.
    pub hints: Option<&'a OutputHints>,
    pub exit_code: Option<i32>,
    pub origin: Origin,
    /// The caller cannot return the full text, so the best passages are selected even if they match weakly.
    pub force_selection: bool,
}

impl<'a> Request<'a> {
    pub fn get_numbering(&self) -> LineNumbering {
        self.get_hints().numbering
    }

    pub(crate) fn get_hints(&self) -> Cow<'a, OutputHints> {
        let analyze_command = || self.command.map(|command| derive_hints(&thresh_shell::analyze(command)));
        self.hints.map_or_else(|| Cow::Owned(analyze_command().unwrap_or_default()), Cow::Borrowed)
    }
}

/// Returns what the analyzed command implies about its output.
pub fn derive_hints(analysis: &CommandAnalysis) -> OutputHints {
    let output_kind = analysis.output_kind_by(ContentType::from_path, ContentType::Log);
    let shows_file_content = match output_kind {
        OutputKind::File(_) | OutputKind::Mixed => true,
        OutputKind::Unknown => !analysis.source_files.is_empty() || analysis.has_unidentified_source,
        // A filter such as `grep -v '^$' a.py` prints lines that look like the whole file.
        OutputKind::SearchHits
            if analysis
                .source_files
                .iter()
                .any(|file| ContentType::from_path(file.as_str()).is_some() || file.as_str().ends_with(".txt")) =>
        {
            true
        }
        _ => analysis.has_file_titles,
    };
    let numbering = LineNumbering::new(analysis.first_line, shows_file_content);
    OutputHints { output_kind, is_script: !analysis.is_single_known_command, numbering, part_name: None }
}
