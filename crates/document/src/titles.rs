//! The lines that name each file in an output of several files.

use std::io::{self, Read, Seek};

use crate::content_type::ContentType;
use crate::document::Document;
use crate::numbering::LineNumbering;
use crate::reader::{Fragment, Reader};

const MAX_TITLE_BYTES: usize = 400;
const MAX_STYLES: usize = 4;

/// The latest title of each style. A line of a file can resemble a title, and must not displace a true one.
struct LatestTitles<T>(Vec<(String, T)>);

impl<T> LatestTitles<T> {
    /// Stores the result of `create_value` if `fragment` is a title. Beyond `MAX_STYLES`, new styles share one entry.
    fn observe(&mut self, fragment: Fragment, create_value: impl FnOnce() -> T) {
        let is_candidate = fragment.position.byte == 0 && fragment.text.len() <= MAX_TITLE_BYTES;
        let Some(style) = is_candidate.then(|| detect_title_style(fragment.text.trim_end())).flatten() else { return };
        self.0.retain(|(known_style, _)| known_style != style);
        self.0.truncate(MAX_STYLES - 1);
        self.0.push((style.to_owned(), create_value()));
    }

    fn take_values(&mut self) -> impl Iterator<Item = T> {
        self.0.drain(..).map(|(_, value)| value)
    }
}

/// Returns the piece indices of the titles that apply to the pieces for which `is_selected` is true.
pub fn find_titles(document: &Document, numbering: LineNumbering, is_selected: impl Fn(usize) -> bool) -> Vec<usize> {
    let (mut titles, mut latest) = (Vec::new(), LatestTitles(Vec::new()));
    for index in document.indices().filter(|_| numbering == LineNumbering::OutputLines) {
        latest.observe(document.piece(index), || index);
        if is_selected(index) {
            titles.extend(latest.take_values());
        }
    }
    titles
}

/// Advances `reader` to `line`, and returns a note for each skipped title that applies to that line.
pub fn skip_and_collect_titles(reader: &mut Reader<impl Read + Seek>, line: u64) -> io::Result<Vec<String>> {
    let mut latest = LatestTitles(Vec::new());
    while reader.next_line() < line
        && let Some(fragment) = reader.read_fragment()?
    {
        latest.observe(fragment, || format!("after line {}: {}", fragment.position.line, fragment.text.trim_end()));
    }
    Ok(latest.take_values().collect())
}

/// Returns the prefix of a title such as `==> a.py <==`, `== a.py`, `File: a.py` or `./a.py`, or `None` for other lines.
fn detect_title_style(line: &str) -> Option<&str> {
    let name_offset = line.find(|c: char| c.is_alphanumeric() || matches!(c, '.' | '/' | '_'))?;
    let prefix = line[..name_offset].trim_end();
    let words: Vec<&str> =
        line.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).take(3).collect();
    let is_path = |word: &str| {
        let path = word.trim_matches(|c: char| !c.is_alphanumeric());
        !path.contains(['(', '=', '"', '\'', ',', ':']) && path.contains('.') && ContentType::from_path(path).is_some()
    };
    match words[..] {
        _ if line.starts_with(char::is_whitespace) => None,
        _ if ["==", "---", ">>>"].iter().any(|marker| prefix.starts_with(marker)) => Some(prefix),
        [word] if is_path(word) => Some(prefix),
        [label, word] if is_path(word) && (label.ends_with(':') || !prefix.is_empty()) => Some(label),
        _ => None,
    }
}
