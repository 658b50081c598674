//! Content type detection from a path and the text itself.

use crate::content_type::ContentType;
use crate::document::Document;
use crate::language::Language;
use crate::outline::{Outline, parse_hit_path};

const SAMPLE_LINES: usize = 60;
impl ContentType {
    /// Detects the type from `path`, or else from the first lines of `document`. Returns `None` if neither identifies it.
    pub fn detect(document: &Document, path: Option<&str>) -> Option<ContentType> {
        let sample: Vec<&str> = document
            .iter_texts()
            .map(|line| line.trim_start_matches('\u{feff}').trim_end())
            .filter(|line| !line.is_empty())
            .take(SAMPLE_LINES)
            .collect();
        path.and_then(ContentType::from_path)
            .or_else(|| ContentType::from_content(&sample))
            .or_else(|| ContentType::from_layout(path?, document))
    }

    /// Fallback for a file whose name and first lines are inconclusive. Detects lock files and indented source.
    fn from_layout(path: &str, document: &Document) -> Option<ContentType> {
        let indented_count = document.iter_texts().filter(|line| line.starts_with([' ', '\t'])).count();
        let is_source = || {
            indented_count * 3 > document.len()
                && Outline::new(document, ContentType::Source(None))
                    .sections
                    .iter()
                    .filter(|section| section.is_listed)
                    .count()
                    >= 5
        };
        match path.rsplit('.').next() {
            Some("lock") => Some(ContentType::Config),
            Some("txt") => None,
            _ => is_source().then_some(ContentType::Source(None)),
        }
    }

    fn from_content(sample: &[&str]) -> Option<ContentType> {
        let first = sample.first()?.trim_start();
        let compute_fraction = |predicate: &dyn Fn(&str) -> bool| {
            sample.iter().filter(|line| predicate(line)).count() as f32 / sample.len() as f32
        };
        let has_line_prefix = |start: &str| sample.iter().any(|line| line.starts_with(start));
        let starts_json = first
            .strip_prefix(['{', '['])
            .map(str::trim_start)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['"', '{', '[']));
        let is_setting = |line: &str| {
            let line = line.trim_start().trim_start_matches("- ");
            let key = line.split_once(": ").or(line.split_once(" = ")).map(|(key, _)| key).or(line.strip_suffix(':'));
            key.is_some_and(|key| !key.contains(' ')) || (line.starts_with('[') && line.ends_with(']'))
        };
        let is_code = |line: &str| {
            line.ends_with([';', '{', '}'])
                || ["def ", "class ", "import ", "return ", "self.", "//", "if ", "end"]
                    .iter()
                    .any(|start| line.trim_start().starts_with(start))
        };
        let is_sentence = |line: &str| {
            line.split(' ').filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)).count() >= 7
                && !line.contains(|c: char| c.is_ascii_digit())
        };
        Some(match () {
            () if starts_json => ContentType::Json,
            () if ["diff ", "--- ", "commit ", "From ", "Index: "].iter().any(|start| first.starts_with(start))
                && has_line_prefix("@@ ") =>
            {
                ContentType::Diff
            }
            () if first.strip_prefix("commit ").is_some_and(|hash| hash.len() >= 40) => ContentType::Diff,
            () if first.to_lowercase().starts_with("usage:") || sample.contains(&"SYNOPSIS") => ContentType::Prose,
            () if first.starts_with("#!") => ContentType::Source(Language::from_shebang(first)),
            () if first.starts_with("<?xml") || first.starts_with("<!") => ContentType::Config,
            () if compute_fraction(&|line| {
                // `a.py::case` names a test.
                parse_hit_path(line).is_some_and(|path| path.contains('.') && !line[path.len()..].starts_with("::"))
                    && !line.contains("error")
                    && !line.contains("warning")
            }) > 0.95 =>
            {
                ContentType::Search
            }
            () if is_table(sample) || first.starts_with("sep=") => ContentType::Table,
            () if compute_fraction(&is_setting) > 0.75
                && compute_fraction(&|line| line.starts_with([' ', '['])) > 0.1 =>
            {
                ContentType::Config
            }
            () if first.starts_with("# ") && has_line_prefix("## ") => ContentType::Prose,
            () if compute_fraction(&is_code) > 0.3 => ContentType::Source(None),
            () if compute_fraction(&is_sentence) > 0.6 => ContentType::Prose,
            () => return None,
        })
    }
}

/// Returns true if the rows have the header's separator count, or the columns have an uppercase or ruled header.
fn is_table(sample: &[&str]) -> bool {
    let [header, second, _, _, ..] = sample else { return false };
    let is_separated = |separator: char| {
        let separator_count = header.matches(separator).count();
        separator_count >= 2
            && sample.iter().filter(|row| row.matches(separator).count() == separator_count).count() * 10
                >= sample.len() * 9
    };
    let has_columns = header.split("  ").filter(|cell| !cell.is_empty()).count() >= 2;
    let has_rule = second.contains("--") && second.contains([' ', '+', '|']) && !second.contains(char::is_alphanumeric);
    let is_uppercase =
        header.contains(char::is_uppercase) && !header.contains(|c: char| c.is_lowercase() || c.is_ascii_digit());
    (!header.contains(':') && [',', '\t', '|', ';'].into_iter().any(is_separated))
        || (has_columns && (has_rule || is_uppercase))
}
