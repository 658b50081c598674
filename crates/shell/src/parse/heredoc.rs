//! Rewrites here-documents and here-strings as input redirections before the parse, keeping every byte offset.
//!
//! The grammar rejects an empty body, `<<EOF; command` and `> file <<< text`, and it ends a body at any line that
//! starts with the delimiter.

use std::collections::HashMap;
use std::ops::Range;

pub(super) enum InputText {
    HereString,
    HereDocument { body: Range<usize>, is_quoted: bool, strips_tabs: bool },
}

struct Header {
    offset: usize,
    delimiter: Vec<u8>,
    is_quoted: bool,
    strips_tabs: bool,
}

/// Replaces each operator in `input` with `<` and each body with spaces. Returns them by the operator's offset.
pub(super) fn extract_input_texts(input: &mut [u8]) -> HashMap<usize, InputText> {
    let (mut texts, mut headers) = (HashMap::new(), Vec::new());
    // The open double quotes and parentheses. `A` is a parenthesis of an arithmetic expression.
    let mut contexts = Vec::new();
    let mut offset = 0;
    while offset < input.len() {
        let rest = &input[offset..];
        let find_byte = |byte| rest[1..].iter().position(|item| *item == byte).map_or(rest.len(), |index| index + 1);
        let mut length = 1;
        match (rest, contexts.last()) {
            ([b'\\', ..], _) => length = 2,
            ([b'"', ..], Some(b'"')) => drop(contexts.pop()),
            ([b'$', b'(', next, ..], Some(b'"')) => {
                contexts.push(if *next == b'(' { b'A' } else { b'(' });
                length = 2;
            }
            (_, Some(b'"')) => {}
            ([b'(', b'(', ..], _) | ([b'(', ..], Some(b'A')) => contexts.push(b'A'),
            ([byte @ (b'"' | b'('), ..], _) => contexts.push(*byte),
            ([b')', ..], _) => drop(contexts.pop()),
            (_, Some(b'A')) => {}
            ([b'\'', ..], _) => length = find_byte(b'\'') + 1,
            ([b'#', ..], _) if offset == 0 || b" \t\n;&|(".contains(&input[offset - 1]) => length = find_byte(b'\n'),
            ([b'<', b'<', b'<', ..], _) => {
                texts.insert(offset, InputText::HereString);
                input[offset + 1..offset + 3].fill(b' ');
            }
            ([b'<', b'<', next, ..], _) => {
                let strips_tabs = *next == b'-';
                let operator_end = offset + 2 + usize::from(strips_tabs);
                let (delimiter, is_quoted) = read_delimiter(input[operator_end..].trim_ascii_start());
                headers.push(Header { offset, delimiter, is_quoted, strips_tabs });
                input[offset + 1..operator_end].fill(b' ');
            }
            ([b'\n', ..], _) => {
                for Header { offset: key, delimiter, is_quoted, strips_tabs } in headers.drain(..) {
                    let start = offset + length;
                    let (body_length, total_length) = measure_body(&input[start..], &delimiter, strips_tabs);
                    texts.insert(
                        key,
                        InputText::HereDocument { body: start..start + body_length, is_quoted, strips_tabs },
                    );
                    input[start..start + total_length].fill(b' ');
                    length += total_length;
                }
            }
            _ => {}
        }
        offset += length;
    }
    texts
}

/// The first word of `input` without quotes, and whether it had any.
fn read_delimiter(input: &[u8]) -> (Vec<u8>, bool) {
    let (mut delimiter, mut is_quoted, mut quote) = (Vec::new(), false, None);
    for &byte in input {
        match (byte, quote) {
            (b'\'' | b'"', None) => (quote, is_quoted) = (Some(byte), true),
            (b'\\', None) => is_quoted = true,
            _ if quote == Some(byte) => quote = None,
            (_, None) if b" \t\n;&|<>()".contains(&byte) => break,
            _ => delimiter.push(byte),
        }
    }
    (delimiter, is_quoted)
}

/// The length of the body at the start of `input`, without and with the delimiter's line.
fn measure_body(input: &[u8], delimiter: &[u8], strips_tabs: bool) -> (usize, usize) {
    let mut length = 0;
    for line in input.split_inclusive(|byte| *byte == b'\n') {
        let tab_count = line.iter().take_while(|byte| strips_tabs && **byte == b'\t').count();
        if line[tab_count..].strip_suffix(b"\n") == Some(delimiter) {
            return (length, length + line.len());
        }
        length += line.len();
    }
    (length, length)
}
