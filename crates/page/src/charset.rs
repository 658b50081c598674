//! Charset detection and decoding.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use dom_query::Document;
use encoding_rs::{Encoding, UTF_8};

use crate::error::PageError;

/// Length of the prefix that is scanned for `<meta charset>` and for binary data.
const PRESCAN_BYTES: usize = 4096;

/// Decodes `bytes` by their byte order mark, else by the `charset` label, else by the detected encoding.
pub fn decode_text<'a>(bytes: &'a [u8], charset: Option<&str>) -> Cow<'a, str> {
    charset.and_then(parse_charset_label).unwrap_or_else(|| detect_encoding(bytes)).decode(bytes).0
}

/// Like [`decode_text`], but consults `<meta>` after `charset` and rejects binary data.
pub(crate) fn decode_html<'a>(bytes: &'a [u8], charset: Option<&str>) -> Result<Cow<'a, str>, PageError> {
    let encoding = charset
        .and_then(parse_charset_label)
        .or_else(|| find_declared_encoding(bytes))
        .unwrap_or_else(|| detect_encoding(bytes));
    let text = encoding.decode(bytes).0;
    let prefix = &text.as_bytes()[..text.len().min(PRESCAN_BYTES)];
    let control_byte_count = prefix.iter().filter(|&&byte| byte < b'\t').count();
    if control_byte_count > 2 + prefix.len() / 100 { Err(PageError::Binary) } else { Ok(text) }
}

fn parse_charset_label(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.trim_matches(['"', '\'', ' ']).as_bytes())
}

fn find_declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    // Saving a page often converts it to UTF-8 without updating its declaration.
    if !bytes.is_ascii() && str::from_utf8(bytes).is_ok() {
        return Some(UTF_8);
    }
    let prefix = Document::from(&*String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN_BYTES)]));
    let encoding = prefix.select("meta").nodes().iter().find_map(|meta| match meta.attr("charset") {
        Some(label) => parse_charset_label(&label),
        None => parse_charset_label(meta.attr("content")?.to_ascii_lowercase().split_once("charset=")?.1),
    })?;
    // A declaration that parses as ASCII cannot be UTF-16, so `output_encoding` maps that label to UTF-8.
    Some(encoding.output_encoding())
}

fn detect_encoding(bytes: &[u8]) -> &'static Encoding {
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow)
}
