//! Finds the body of a PEM, OpenSSH, PGP or PuTTY private key.

use bstr::ByteSlice;

use crate::Span;
use crate::line::{Line, count_leading};

pub(crate) const KEYWORDS: [&str; 3] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines: "];
/// Holds a key of 16,384 bits.
const MAX_KEY_LINES: usize = 400;
const MAX_KEY_BYTES: usize = 24 * 1024;
/// Armor headers and a blank line can precede the body.
const MAX_HEADER_LINES: usize = 4;
const MIN_RUN_BYTES: usize = 40;

/// Adds the Base64 beside the delimiter at `keyword` to `spans`. Either end of the key may be cut off.
pub(crate) fn find_key_body(line: &Line, keyword: Span, spans: &mut Vec<Span>) {
    if line.get_bytes_before(keyword.start, 24).contains_str("END ") {
        let body: Vec<Span> = line.iter_preceding().take(MAX_KEY_LINES).map(|line| find_longest_run(&line)).collect();
        let full_count = body.iter().skip(1).take_while(|run| run.len() >= MIN_RUN_BYTES).count();
        let is_body = full_count > 0 || body.first().is_some_and(|run| run.len() >= MIN_RUN_BYTES);
        return spans.extend(body.into_iter().take(if is_body { full_count + 1 } else { 0 }));
    }
    let rest = line.get_bytes_after(keyword.end, MAX_KEY_BYTES);
    let inline = &rest[..rest.find("-----").or_else(|| rest.find_byteset("\"'")).unwrap_or(rest.len())];
    if inline[..inline.len().min(400)].split(|byte| !is_base64(*byte)).any(|run| run.len() >= MIN_RUN_BYTES) {
        return spans.push(keyword.end..keyword.end + inline.len());
    }
    let mut is_in_body = false;
    for (index, next) in line.iter_following().take(MAX_KEY_LINES).enumerate() {
        let run = find_longest_run(&next);
        let is_full = run.len() >= MIN_RUN_BYTES;
        if next.get_bytes_after(next.start, 400).contains_str("-----") || !is_in_body && index > MAX_HEADER_LINES {
            break;
        }
        if is_full || is_in_body && run == next.find_content() {
            spans.push(run);
        }
        if is_in_body && !is_full {
            break;
        }
        is_in_body = is_full;
    }
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

fn find_longest_run(line: &Line) -> Span {
    let mut offset = line.skip_prefix();
    let (end, mut longest) = (line.end.min(offset + MAX_KEY_BYTES), offset..offset);
    // The sign of an added line in a diff stays.
    offset += usize::from(line.get_bytes_after(offset, 1) == b"+");
    while offset < end {
        let length = count_leading(&line.text[offset..end], is_base64);
        if length > longest.len() {
            longest = offset..offset + length;
        }
        offset += length + 1;
    }
    longest
}
