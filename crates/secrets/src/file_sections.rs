//! Finds the lines that a search, a diff, `head` or `tail` attributes to a secret file.

use bstr::ByteSlice;

use crate::Span;
use crate::keys::is_key_byte;
use crate::line::{Line, count_leading, count_trailing, is_blank, is_quote, trim_span};
use crate::paths::is_secret_file;

const MAX_PATH_BYTES: usize = 300;

/// The lines after a header that names a secret file.
#[derive(Clone, Copy)]
pub(crate) enum FileSection {
    /// `+++ b/path`
    Diff,
    /// `==> path <==`
    Titled,
    /// The path alone, as `rg --heading` prints it.
    SearchHits,
}

fn is_secret_path(path: &[u8]) -> bool {
    is_secret_file(&path.trim_with(|character| character == '"').to_str_lossy())
}

/// Returns the line from after its prefix, unless that prefix includes the path at `keyword_start`.
fn skip_outer_prefix(line: &Line, keyword_start: usize) -> usize {
    let start = Some(line.skip_prefix()).filter(|start| *start <= keyword_start).unwrap_or(line.start);
    start + if line.get_bytes_after(start, 2) == b"> " { 2 } else { 0 }
}

impl FileSection {
    pub(crate) fn parse_header(line: &Line, keyword_start: usize) -> Option<Self> {
        let header = line.get_bytes_after(skip_outer_prefix(line, keyword_start), MAX_PATH_BYTES);
        let (section, path) = if let Some(title) = header.strip_prefix(b"==> ") {
            (Self::Titled, title.strip_suffix(b" <==")?)
        } else if header.starts_with(b"+++ ") || header.starts_with(b"--- ") {
            (Self::Diff, header[4..].split_str("\t").next()?)
        } else {
            let name = header.rsplit_str("/").next()?;
            let is_path = name.iter().all(|byte| is_key_byte(*byte)) && !is_blank(*header.first()?);
            (Self::SearchHits, (is_path && !header.contains_str(": ")).then_some(header)?)
        };
        is_secret_path(path).then_some(section)
    }

    /// Adds the value on `line` to `spans`. Returns false if `line` is past the end of the section.
    pub(crate) fn scan_line(self, line: &Line, spans: &mut Vec<Span>) -> bool {
        let mut start = skip_outer_prefix(line, line.end);
        let bytes = line.get_bytes_after(start, usize::MAX);
        match self {
            Self::Titled if bytes.starts_with(b"==> ") => return false,
            Self::Titled => {}
            Self::Diff => match bytes {
                [b'+', b'+', b'+', b' ', ..] => return true,
                [b'-', b'-', b'-', b' ', ..] => return false,
                [] | [b'\\', ..] => return true,
                // A hunk header ends with a line of the file.
                [b'@', b'@', rest @ ..] => start += rest.find("@@").map_or(bytes.len(), |index| index + 4),
                [b'+' | b'-' | b' ', ..] => start += 1,
                _ => return false,
            },
            Self::SearchHits => {
                let prefix = &line.text[line.start..start];
                let is_numbered =
                    prefix.len() > 1 && count_leading(prefix, |byte| byte.is_ascii_digit()) == prefix.len() - 1;
                // In a file listing the path is followed by other paths.
                let is_listing = bytes.iter().all(|byte| is_key_byte(*byte) || b"/ ".contains(byte))
                    || bytes.ends_with(b":") && bytes.contains(&b'/');
                if !is_numbered && is_listing && bytes != b"--" {
                    return false;
                }
            }
        }
        spans.extend(find_line_value(line.text, start..line.end));
        true
    }
}

/// Returns the value of a search hit such as `a/.env:3:KEY=value`, whose path contains `keyword_start`.
pub(crate) fn find_hit_value(line: &Line, keyword_start: usize) -> Option<Span> {
    let rest = line.get_bytes_after(keyword_start, MAX_PATH_BYTES);
    let name = &rest[..count_leading(rest, |byte| is_key_byte(byte) || b"/~".contains(&byte))];
    let has_colon = rest.get(name.len()) == Some(&b':');
    if !has_colon && !name.contains(&b'-') || keyword_start - line.start > MAX_PATH_BYTES {
        return None;
    }
    let before = &line.text[skip_outer_prefix(line, keyword_start).min(keyword_start)..keyword_start];
    // Only a directory name can contain spaces; otherwise the line is a sentence or code.
    let word = &before[before.len() - count_trailing(before, |byte| is_key_byte(byte) || b"/\\:~@".contains(&byte))..];
    let is_path =
        word.len() == before.len() || word.contains(&b'/') && !is_blank(before[0]) && !before.contains_str(": ");
    let measure_number = |end: usize| {
        let digit_count = count_leading(&rest[end + 1..], |byte| byte.is_ascii_digit());
        (digit_count > 0 && rest.get(end + 1 + digit_count) == Some(&rest[end])).then_some(digit_count + 1)
    };
    let dashes = || name.find_iter("-");
    // A UUID in a file name looks like the line number of a context line.
    let is_complete_name =
        |end: usize| name[..end].contains(&b'.') || word.ends_with(b"/") && !name[..end].contains(&b'-');
    let names_secret =
        |end: &usize| is_secret_path(&[word.rsplit_str(":").next().unwrap_or(word), &rest[..*end]].concat());
    let end = match dashes().find(|end| measure_number(*end).is_some()) {
        _ if !is_path => None,
        Some(end) if is_complete_name(end) && names_secret(&end) => Some(end),
        _ if has_colon && names_secret(&name.len()) => Some(name.len()),
        // A context line without a number.
        _ => dashes()
            .filter(|_| matches!(rest.get(name.len()), Some(b'=' | b':')) || name.ends_with(b"-"))
            .filter(|end| name[..*end].contains(&b'.'))
            .find(names_secret),
    }?;
    let number_length = measure_number(end);
    let start = end + 1 + number_length.unwrap_or(0);
    let content = &rest[start..];
    let column_length = count_leading(content, |byte| byte.is_ascii_digit());
    let is_message = match number_length {
        Some(_) => column_length > 0 && content[column_length..].starts_with(b": "),
        None => content.starts_with(b" ") && !content.starts_with(b"  ") || column_length == content.len(),
    };
    find_line_value(line.text, keyword_start + start..line.end).filter(|_| !is_message)
}

/// Returns the value of a line in which every value is secret: what follows its key, or else all of it.
pub(crate) fn find_line_value(text: &[u8], content: Span) -> Option<Span> {
    const MAX_BARE_KEY_BYTES: usize = 24;
    let content = trim_span(text, content);
    let bytes = &text[content.clone()];
    let mut key_start = count_leading(bytes, |byte| b"-# \"".contains(&byte));
    key_start += if bytes[key_start..].starts_with(b"export ") { 7 } else { 0 };
    let key_end = key_start + count_leading(&bytes[key_start..], is_key_byte);
    let separator = key_end + count_leading(&bytes[key_end..], |byte| is_quote(byte) || is_blank(byte));
    let value = match &bytes[separator..] {
        // Base64 padding is not a separator.
        b"==" => content,
        b"=" if key_end > MAX_BARE_KEY_BYTES || bytes.iter().any(u8::is_ascii_lowercase) => content,
        [b'=' | b':', ..] => trim_span(text, content.start + separator + 1..content.end),
        _ => content,
    };
    let value = match &text[value.clone()] {
        [b'"', inner @ .., b'"'] | [b'"', inner @ .., b'"', b','] => value.start + 1..value.start + 1 + inner.len(),
        _ => value,
    };
    text[value.clone()].iter().any(|byte| !byte.is_ascii_punctuation()).then_some(value)
}
