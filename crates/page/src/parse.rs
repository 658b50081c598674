//! HTML parsing with resource limits.
//!
//! Parse time is quadratic in the nesting depth and in the attribute count of one tag, so both are checked after each
//! chunk.

use std::cell::RefCell;

use dom_query::{Document, Element, NodeId};
use html5ever::ParseOpts;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::{Tracer, TreeBuilderOpts};
use memchr::{memchr, memchr_iter};

use crate::error::PageError;
use crate::limits::{MAX_DEPTH, MAX_NODES};

const MAX_ATTRIBUTES: usize = 10_000;
/// Each repeated `<html>` or `<body>` tag is merged into the first, in time linear in that element's attribute count.
const MAX_MERGED_ATTRIBUTES: usize = 200;
const CHUNK_BYTES: usize = 4096;

/// Parses `html` with scripting disabled. Returns an error as soon as a limit is exceeded.
pub fn parse(html: &str) -> Result<Document, PageError> {
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
    let mut parser = html5ever::parse_document(Document::default(), ParseOpts { tree_builder, ..Default::default() });
    let (mut parsed_bytes, mut last_growth_offset, mut checked_offset) = (0, 0, 0);
    while parsed_bytes < html.len() {
        let end = html.ceil_char_boundary(parsed_bytes + CHUNK_BYTES);
        let previous_node_count = parser.tokenizer.sink.sink.tree.len();
        parser.process(html[parsed_bytes..end].into());
        let builder = &parser.tokenizer.sink;
        builder.sink.errors.borrow_mut().clear();

        let open_elements = OpenElements::default();
        builder.trace_handles(&open_elements);
        let open_elements = open_elements.0.into_inner();
        // The tree builder traces an open formatting element such as `<b>` twice. The exact depth is checked on the
        // finished tree.
        if open_elements.len() > 2 * MAX_DEPTH {
            return Err(PageError::TooDeep);
        }
        let exceeds_merged_limit = |element: &Element| {
            element.attrs.len() > MAX_MERGED_ATTRIBUTES && matches!(&*element.name.local, "html" | "body")
        };
        if open_elements
            .iter()
            .filter_map(|id| builder.sink.tree.get(id)?.element_ref())
            .any(|element| exceeds_merged_limit(&element))
        {
            return Err(PageError::TooManyAttributes(MAX_MERGED_ATTRIBUTES));
        }
        let node_count = builder.sink.tree.len();
        if node_count > MAX_NODES {
            return Err(PageError::TooManyNodes);
        }
        // Only a long byte range that adds no node can contain a tag with more than `MAX_ATTRIBUTES` attributes.
        if node_count > previous_node_count {
            last_growth_offset = parsed_bytes;
        } else if end - last_growth_offset > 2 * MAX_ATTRIBUTES && end > checked_offset {
            checked_offset = check_attribute_counts(html.as_bytes(), last_growth_offset.max(checked_offset), end)?;
        }
        parsed_bytes = end;
    }
    Ok(parser.finish())
}

#[derive(Default)]
struct OpenElements(RefCell<Vec<NodeId>>);

impl Tracer for OpenElements {
    type Handle = NodeId;

    fn trace_handle(&self, node: &NodeId) {
        self.0.borrow_mut().push(*node);
    }
}

/// Checks the attribute count of each tag that starts in `start_offset..end_offset`. Returns the offset at which the
/// scan ended.
fn check_attribute_counts(html: &[u8], start_offset: usize, end_offset: usize) -> Result<usize, PageError> {
    let mut scanned_offset = start_offset;
    for start in memchr_iter(b'<', &html[start_offset..end_offset]).map(|offset| start_offset + offset + 1) {
        if start > scanned_offset && html.get(start).is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b'/') {
            scanned_offset = find_tag_end(html, start)?;
        }
    }
    Ok(scanned_offset.max(end_offset))
}

fn find_tag_end(html: &[u8], mut offset: usize) -> Result<usize, PageError> {
    let (mut attribute_count, mut previous, mut in_word) = (0, b'<', true);
    while let Some(&byte) = html.get(offset).filter(|&&byte| byte != b'>') {
        let opens_value = previous == b'=' && matches!(byte, b'"' | b'\'');
        if opens_value {
            offset = memchr(byte, &html[offset + 1..]).map_or(html.len(), |length| offset + 1 + length);
        }
        let is_word = !(opens_value || byte.is_ascii_whitespace() || byte == b'/');
        attribute_count += usize::from(is_word && !in_word);
        if attribute_count > MAX_ATTRIBUTES {
            return Err(PageError::TooManyAttributes(MAX_ATTRIBUTES));
        }
        in_word = is_word;
        if !byte.is_ascii_whitespace() {
            previous = byte;
        }
        offset += 1;
    }
    Ok(offset)
}
