//! The text of an answer, and the record of what it has shown.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::source_file::SourceFile;

/// The token count of a block header.
pub(crate) const HEADER_TOKENS: usize = 7;

/// What the earlier pages of an answer have shown.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    #[serde(rename = "pages")]
    pub(crate) page_count: usize,
    #[serde(rename = "files")]
    files: BTreeMap<String, ShownFile>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct ShownFile {
    #[serde(rename = "hash")]
    hash: u64,
    /// 0-based and half-open.
    #[serde(rename = "lines")]
    lines: Vec<Range<usize>>,
}

impl Progress {
    pub(crate) fn contains_file(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Returns a flag for each line of `file`. No line of a file that has changed counts as shown.
    pub(crate) fn mark_shown_lines(&self, file: &SourceFile) -> Vec<bool> {
        let mut is_shown = vec![false; file.line_count()];
        let shown = self.files.get(file.path).filter(|shown| shown.hash == file.hash);
        for lines in shown.iter().flat_map(|shown| &shown.lines) {
            is_shown.get_mut(lines.clone()).unwrap_or_default().fill(true);
        }
        is_shown
    }
}

/// Consecutive lines of a file.
pub(crate) struct Block {
    pub lines: Range<usize>,
    /// The definition or passage, if `lines` is only a part of it.
    pub whole: Option<Range<usize>>,
}

/// One page of the answer to a question.
#[derive(Debug, Default)]
pub struct Answer {
    /// Empty, or complete lines.
    pub body: String,
    /// The statements of the footer.
    pub clauses: Vec<String>,
    /// The line that goes above `body`, if a secret is redacted in it.
    pub redaction_notice: Option<String>,
    /// The absolute paths of the files that have a block, in order.
    pub files: Vec<PathBuf>,
    pub shown_line_count: u64,
    /// The number of lines in `files`.
    pub total_line_count: u64,
    /// True if another page would show more.
    pub has_more: bool,
    /// Includes this page.
    pub progress: Progress,
    /// 0 for the first page.
    pub(crate) page_index: usize,
}

impl Answer {
    pub(crate) fn new(mut progress: Progress) -> Self {
        let page_index = progress.page_count;
        progress.page_count += 1;
        Self { progress, page_index, ..Self::default() }
    }

    pub(crate) fn write_path(&mut self, path: &str) {
        let _ = writeln!(self.body, "### {path}");
    }

    pub(crate) fn write_note(&mut self, note: &str) {
        let _ = writeln!(self.body, "@@ ({note})");
    }

    /// Writes the header of `file` and its `blocks`, and records them in `progress`.
    pub(crate) fn write_file(&mut self, file: &SourceFile, blocks: &[Block]) {
        self.write_path(file.path);
        for Block { lines, whole } in blocks {
            let text = file.slice_lines(lines.clone());
            let _ = writeln!(self.body, "@@ {}-{}", lines.start + 1, lines.end);
            self.body.extend(text.lines().flat_map(|line| [line, "\n"]));
            if let Some(whole) = whole {
                self.write_note(&format!("part of {}-{}", whole.start + 1, whole.end));
            }
            if file.redaction_notice.is_some() && text.contains(thresh_secrets::REDACTION_MARK) {
                self.redaction_notice.clone_from(&file.redaction_notice);
            }
            self.shown_line_count += lines.len() as u64;
        }
        if !blocks.is_empty() {
            self.files.push(file.absolute_path.clone());
            self.total_line_count += file.line_count() as u64;
        }
        let earlier = self.progress.files.remove(file.path).filter(|shown| shown.hash == file.hash);
        let lines =
            earlier.into_iter().flat_map(|shown| shown.lines).chain(blocks.iter().map(|block| block.lines.clone()));
        self.progress.files.insert(file.path.to_owned(), ShownFile { hash: file.hash, lines: lines.collect() });
    }
}
