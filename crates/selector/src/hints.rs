//! What the caller knows about the program that produced a text.

use thresh_document::{ContentType, Document, LineNumbering};
pub use thresh_text::output_kind::OutputKind;

/// The exit code of a process that received SIGPIPE, for example from `head`.
const SIGPIPE_EXIT_CODE: i32 = 141;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OutputHints {
    pub output_kind: OutputKind,
    /// The producer is a script, several commands, or a program whose kind of output is unknown.
    pub is_script: bool,
    pub numbering: LineNumbering,
    /// The name of the text in notes, if it is only a part of what the reader requested.
    pub part_name: Option<&'static str>,
}

impl OutputHints {
    /// Returns true if the text is a file other than a log, in which a CR or a backspace is data.
    pub(crate) fn is_data_file(&self) -> bool {
        matches!(&self.output_kind, OutputKind::File(path) if ContentType::from_path(path).is_some_and(|content_type| content_type != ContentType::Log))
    }

    /// Combines the hints and `exit_code` with the type that `path` and the content of `document` indicate.
    pub(crate) fn resolve_content_type(
        &self,
        document: &Document,
        path: Option<&str>,
        exit_code: Option<i32>,
    ) -> ContentType {
        let has_failed = exit_code.is_some_and(|code| code != 0 && code != SIGPIPE_EXIT_CODE);
        let path = match &self.output_kind {
            OutputKind::SearchHits => return ContentType::Search,
            OutputKind::Listing => return ContentType::Listing,
            OutputKind::Help if !has_failed => return ContentType::Prose,
            OutputKind::File(path) if !has_failed => Some(path.as_str()),
            _ => path,
        };
        match ContentType::detect(document, path) {
            Some(ContentType::Diff) if self.output_kind == OutputKind::Diff => ContentType::Diff,
            Some(ContentType::Json) => ContentType::Json,
            Some(ContentType::Table) if !has_failed => ContentType::Table,
            Some(content_type) if !has_failed && self.output_kind != OutputKind::Log => content_type,
            _ => ContentType::Log,
        }
    }
}
