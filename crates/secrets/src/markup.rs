//! Finds values in XML elements and in name/value pairs of any syntax.

use bstr::ByteSlice;

use crate::Span;
use crate::assignments::Key;
use crate::line::{
    Line, count_leading, count_trailing, ends_with_ignore_case, find_quoted, is_blank, is_quote, trim_span,
};

/// Maximum distance between the name and the value of a pair.
const MAX_PAIR_BYTES: usize = 400;
const MAX_ELEMENT_BYTES: usize = 8 * 1024;

/// Handles `<password>value</password>`.
pub(crate) fn find_element_value(key: &Key) -> Option<Span> {
    let before = key.line.get_bytes_before(key.span.start, 40);
    let namespace_length =
        before.strip_suffix(b":").map_or(0, |rest| 1 + count_trailing(rest, |item| item.is_ascii_alphanumeric()));
    before[..before.len() - namespace_length].ends_with(b"<").then_some(())?;
    let tag = key.line.get_bytes_after(key.span.end, MAX_PAIR_BYTES);
    let tag = &tag[..tag.find_byte(b'>')?];
    match tag.find(" value=") {
        Some(index) => key.check_literal(find_quoted(&key.line, key.span.end + index + 7)?),
        None => key.check_literal(find_element_text(key.line.text, key.span.end + tag.len() + 1)?),
    }
}

/// Returns the text of the element whose start tag ends at `start`, if it has no child element.
fn find_element_text(text: &[u8], start: usize) -> Option<Span> {
    let rest = &text[start..text.len().min(start + MAX_ELEMENT_BYTES)];
    let length = rest.find_byte(b'<')?;
    if let Some(data) = rest[length..].strip_prefix(b"<![CDATA[") {
        let data_start = start + rest.len() - data.len();
        return Some(data_start..data_start + data.find("]]>")?);
    }
    rest[length..].starts_with(b"</").then_some(())?;
    match rest[..length].find_byte(b'\n') {
        Some(index) if rest[..index].trim_ascii().is_empty() => {
            let content = Line::from_offset(text, start + index + 1).find_content();
            (content.end <= start + length).then_some(content)
        }
        _ => Some(trim_span(text, start..start + length)),
    }
}

/// Handles `name: PASSWORD` beside `value: …`, in YAML, JSON, HCL and XML.
pub(crate) fn find_pair_value(key: &Key) -> Option<Span> {
    let (line, text) = (&key.line, key.line.text);
    let before = line.get_bytes_before(key.span.start, 100);
    let before = &before[..before.len() - count_trailing(before, |byte| byte == b'/' || byte.is_ascii_alphanumeric())];
    let (label, separator) = before.split_at(before.len() - count_trailing(before, |byte| b" \"':=>".contains(&byte)));
    let is_name = ["name", "key"].iter().any(|suffix| ends_with_ignore_case(label, suffix));
    (is_name && separator.find_byteset(":=>").is_some()).then_some(())?;
    let after = &text[key.span.end..text.len().min(key.span.end + MAX_PAIR_BYTES)];
    if let [b'"' | b'\'', b'>', ..] = after
        && let Some(value) = find_element_text(text, key.span.end + 2)
    {
        return key.check_literal(value);
    }
    let is_boundary = |gap: &[u8]| {
        gap.find_byteset("{}").is_some()
            || ["/>", "name:", "name=", "name\"", " - ", "\n- "].iter().any(|boundary| gap.contains_str(boundary))
    };
    let labels = |bytes: &[u8]| -> Vec<usize> {
        let mut ends: Vec<usize> = bytes.find_iter("alue").map(|index| index + 4).collect();
        ends.extend(bytes.find_iter("<string>").map(|index| index + 7));
        ends.sort_unstable();
        ends
    };
    let following =
        labels(after).into_iter().take_while(|end| !is_boundary(&after[..*end])).map(|end| key.span.end + end);
    let label_start = (key.span.start - (key.span.start - line.start).min(100) + label.len()).saturating_sub(4);
    let window_start = label_start.saturating_sub(MAX_PAIR_BYTES);
    let window = &text[window_start..label_start];
    let preceding = labels(window)
        .into_iter()
        .rev()
        .take_while(|end| !is_boundary(&window[*end..]) && !window[*end..].contains(&b'<'));
    let value =
        following.chain(preceding.map(|end| window_start + end)).find_map(|end| find_labeled_value(line, end))?;
    key.check_literal(value)
}

/// Returns the literal after the label that ends at `label_end`.
fn find_labeled_value(key_line: &Line, label_end: usize) -> Option<Span> {
    let text = key_line.text;
    let is_same_line = (key_line.start..key_line.end).contains(&label_end);
    let line = if is_same_line { *key_line } else { Line::from_offset(text, label_end) };
    let separator =
        label_end + count_leading(line.get_bytes_after(label_end, 20), |byte| is_quote(byte) || is_blank(byte));
    let start = separator + 1 + count_leading(line.get_bytes_after(separator + 1, 20), is_blank);
    match line.get_bytes_after(separator, 1) {
        b">" => find_element_text(text, separator + 1),
        b":" | b"=" => find_quoted(&line, start).or_else(|| {
            let rest = line.get_bytes_after(start, MAX_ELEMENT_BYTES);
            if matches!(rest, b"|" | b"|-" | b">" | b">-") {
                return Some(line.next()?.find_content());
            }
            let length = if is_same_line { rest.find_byteset(",}") } else { rest.find(" #") }.unwrap_or(rest.len());
            let is_yaml =
                !is_same_line && line.get_bytes_after(separator, 1) == b":" && rest.find_byteset(",(").is_none();
            (length > 0 && (is_yaml || !line.is_source_code(start))).then(|| trim_span(text, start..start + length))
        }),
        _ => None,
    }
}
