//! The lines of a file that are attached to a refusal or to the error of an `edit`.

use std::io::{Cursor, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use thresh_output::{RedactedSource, Request, is_secret_source};
use thresh_session::visibility::FileSnapshot;

/// Starts the lines that are attached to an error, after a line break.
pub const ATTACHMENT_HEADER: &str = "Current lines of ";
/// Limit for the lines of one attachment.
const MAX_ATTACHMENT_BYTES: usize = 8000;
/// A refusal has no attachment if more lines than this are unseen.
const MAX_UNSEEN_LINE_COUNT: usize = 60;

/// The text of a file after the secrets policy.
pub(super) struct RedactedFile {
    display_path: String,
    pub text: String,
}

impl RedactedFile {
    /// Returns `None` for a secret file.
    pub(super) fn new(file: &FileSnapshot, cwd: &Path) -> Option<Self> {
        if is_secret_source(&Request { path: Some(file.path.to_str()?), ..Request::default() }, cwd) {
            return None;
        }
        let mut text = String::new();
        RedactedSource::new(&mut Cursor::new(file.text.as_bytes())).ok()?.read_to_string(&mut text).ok()?;
        Some(Self { display_path: file.path.strip_prefix(cwd).unwrap_or(file.path).display().to_string(), text })
    }

    /// Renders the sorted, disjoint, 1-based `ranges`. A range ends at the first line that exceeds its share of
    /// [`MAX_ATTACHMENT_BYTES`]. Returns `None` if no line fits.
    pub(super) fn render_ranges(&self, ranges: &[RangeInclusive<usize>]) -> Option<String> {
        let lines: Vec<&str> = self.text.trim_start_matches('\u{feff}').lines().collect();
        let mut blocks = String::new();
        for (index, range) in ranges.iter().enumerate() {
            let mut remaining_bytes = MAX_ATTACHMENT_BYTES.saturating_sub(blocks.len()) / (ranges.len() - index);
            let fits =
                |line: &&str| remaining_bytes.checked_sub(line.len() + 1).map(|rest| remaining_bytes = rest).is_some();
            let shown: Vec<&str> = select_lines(&lines, range).take_while(fits).collect();
            if !shown.is_empty() {
                blocks += &format!("\n@@ {}-{}\n{}", range.start(), range.start() + shown.len() - 1, shown.join("\n"));
            }
        }
        (!blocks.is_empty()).then(|| format!("\n{ATTACHMENT_HEADER}{}:{blocks}", self.display_path))
    }
}

/// Renders `unseen_ranges` if they are few and can all be shown verbatim, so that the next attempt is not refused.
pub(super) fn render_unseen_lines(
    file: &FileSnapshot,
    unseen_ranges: &[RangeInclusive<usize>],
    cwd: &Path,
) -> Option<String> {
    let line_count: usize = unseen_ranges.iter().map(|range| range.clone().count()).sum();
    let redacted = RedactedFile::new((line_count <= MAX_UNSEEN_LINE_COUNT).then_some(file)?, cwd)?;
    let attachment = redacted.render_ranges(unseen_ranges)?;
    let lines: Vec<&str> = file.text.trim_start_matches('\u{feff}').lines().collect();
    let shown_lines = attachment.split('\n').skip(2);
    let expected_lines = unseen_ranges.iter().flat_map(|range| {
        let header = format!("@@ {}-{}", range.start(), range.end());
        [header].into_iter().chain(select_lines(&lines, range).map(String::from))
    });
    expected_lines.eq(shown_lines).then_some(attachment)
}

/// Returns the path and the blocks of the attachment in `error_text`.
pub(super) fn parse_attachment(error_text: &str) -> Option<(&str, &str)> {
    error_text.split_once(&format!("\n{ATTACHMENT_HEADER}"))?.1.split_once(":\n")
}

fn select_lines<'a>(lines: &[&'a str], range: &RangeInclusive<usize>) -> impl Iterator<Item = &'a str> {
    lines.iter().copied().take(*range.end()).skip(range.start() - 1)
}
