//! Finds the values under `data` and `stringData` of a Kubernetes Secret, whose keys are arbitrary.

use bstr::ByteSlice;

use crate::Span;
use crate::file_sections::find_line_value;
use crate::line::{Line, count_leading, count_trailing, find_quoted, trim_span};
use crate::values::is_placeholder;

/// Returns true if `name` is the value in `kind: Secret`.
pub(crate) fn is_secret_kind(line: &Line, name: &Span) -> bool {
    let before = line.get_bytes_before(name.start, 12);
    let (label, separator) = before.split_at(before.len() - count_trailing(before, |byte| b" \"':".contains(&byte)));
    matches!(&line.text[name.clone()], b"Secret" | b"SecretList")
        && label.ends_with(b"kind")
        && separator.contains(&b':')
}

/// Adds the values of the object whose `kind` is on `kind_line` to `spans`.
pub(crate) fn find_secret_data(kind_line: &Line, spans: &mut Vec<Span>) {
    find_inline_data(kind_line, spans);
    let (text, indent) = (kind_line.text, kind_line.measure_indent());
    let has_key = |line: &Line, key: &str| {
        let content = text[line.find_content()].trim_start_with(|character| character == '"');
        content.strip_prefix(key.as_bytes()).is_some_and(|rest| rest.starts_with(b":") || rest.starts_with(b"\""))
    };
    let starts_item = |line: &Line| {
        line.measure_indent() == indent && indent > 1 && text[..line.find_content().start].ends_with(b"- ")
    };
    let is_member = |line: &Line| match line.find_content().is_empty() {
        true => !text[line.start..line.end].ends_with(b"---"),
        false => line.measure_indent() >= indent && !(line.measure_indent() == indent && has_key(line, "kind")),
    };
    let mut first = *kind_line;
    while !starts_item(&first)
        && let Some(previous) = first.find_previous().filter(is_member)
    {
        first = previous;
    }
    let rest = first
        .iter_following()
        .take_while(|line| line.start == kind_line.start || is_member(line) && !starts_item(line));
    let (mut is_data, mut entry_indent) = (false, None);
    for line in std::iter::once(first).chain(rest).filter(|line| !line.find_content().is_empty()) {
        let line_indent = line.measure_indent();
        if line_indent == indent {
            (is_data, entry_indent) = (has_key(&line, "data") || has_key(&line, "stringData"), None);
        }
        let is_continuation = line_indent > indent && line_indent > *entry_indent.get_or_insert(line_indent);
        if is_data {
            let value =
                if is_continuation { Some(line.find_content()) } else { find_line_value(text, line.find_content()) };
            let is_template = |value: &Span| {
                text[value.clone()].contains_str("{{")
                    || text[value.clone()].starts_with(b"$") && is_placeholder(&text[value.clone()])
            };
            spans.extend(value.filter(|value| !is_template(value)));
        }
    }
}

/// Handles JSON on one line.
fn find_inline_data(line: &Line, spans: &mut Vec<Span>) {
    let skip_separators =
        |offset| offset + count_leading(line.get_bytes_after(offset, 20), |byte| b" :,".contains(&byte));
    let content = trim_span(line.text, line.start..line.end);
    for label in ["\"data\"", "\"stringData\""] {
        for index in line.text[content.clone()].find_iter(label) {
            let mut offset = skip_separators(content.start + index + label.len());
            if line.get_bytes_after(offset, 1) != b"{" {
                continue;
            }
            while let Some(key) = find_quoted(line, skip_separators(offset + 1)) {
                let start = skip_separators(key.end + 1);
                // A value of a Secret can be longer than `find_quoted` allows.
                let unescaped = || {
                    Some(
                        start + 1
                            ..start
                                + 1
                                + line.get_bytes_after(start, usize::MAX).strip_prefix(b"\"")?.find_byte(b'"')?,
                    )
                };
                let Some(value) = find_quoted(line, start).or_else(unescaped) else { break };
                offset = value.end;
                spans.push(value);
            }
        }
    }
}
