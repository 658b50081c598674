//! Finds callouts: warnings, notes and deprecation notices.

use std::ops::Range;

use super::statistics::PrefixSums;
use crate::outline::{Element, Hints, Outline, Tag};

/// A larger element is a section of the page, whatever its class.
const MAX_CALLOUT_BYTES: usize = 2500;
const MIN_CALLOUT_BYTES: usize = 12;
/// Maximum number of blocks between a callout without warning words and the content.
const MAX_BLOCK_DISTANCE: usize = 2;
const LABELS: [&str; 9] =
    ["warning", "caution", "danger", "deprecated", "important", "note", "notice", "attention", "tip"];
#[rustfmt::skip]
const WARNING_PHRASES: [&str; 12] = [
    "warning", "caution", "danger", "deprecat", "obsolete", "no longer", "end of life", "end-of-life", "will be removed",
    "breaking change", "old version", "superseded",
];
/// Sites use callout markup for these messages too.
const SITE_MESSAGE_WORDS: [&str; 7] = ["cookie", "javascript", "browser", "subscri", "newsletter", "log in", "sign in"];
const UNRELATED_REGIONS: Hints = Hints::NAV.union(Hints::OVERLAY).union(Hints::COMMENT).union(Hints::SIGNUP);

/// A callout and the text that it applies to, as block ranges.
pub(crate) struct Callout {
    pub blocks: Range<usize>,
    pub scope: Range<usize>,
}

/// Returns the outermost callouts that belong to the content in `keep`, in document order.
pub(super) fn find_callouts(outline: &Outline, keep: &[bool], is_hidden: &[bool]) -> Vec<Callout> {
    let kept = PrefixSums::new(keep.iter().map(|&kept| f32::from(kept)));
    let unrelated_ancestors = outline.find_nearest_ancestors(|_, element| {
        element.hints.intersects(UNRELATED_REGIONS) && kept.sum_range(&element.blocks) == 0.0
    });
    let mut indices: Vec<usize> = Vec::new();
    for (index, element) in outline.elements.iter().enumerate() {
        let blocks = &element.blocks;
        if !(MIN_CALLOUT_BYTES..MAX_CALLOUT_BYTES).contains(&element.size.text_bytes)
            || indices.last().is_some_and(|&last| index < outline.elements[last].end)
            || is_hidden[blocks.start]
            || unrelated_ancestors[index].is_some()
        {
            continue;
        }
        let is_marked = element.is_callout || has_label(outline, element);
        let is_set_apart = element.hints.intersects(Hints::ASIDE | Hints::ADVERT) && blocks.len() <= 3;
        if !is_marked && !is_set_apart || element.size.link_bytes * 4 > element.size.text_bytes * 3 {
            continue;
        }
        let text = outline.blocks[blocks.clone()].iter().map(|block| outline.get_text(block)).collect::<String>();
        let text = text.to_lowercase();
        let is_near_content =
            kept.sum_range(&(blocks.start.saturating_sub(MAX_BLOCK_DISTANCE)..blocks.end + MAX_BLOCK_DISTANCE)) > 0.0;
        let is_in_content = element.inherited_hints.intersects(Hints::MAIN | Hints::ARTICLE);
        let is_site_message = SITE_MESSAGE_WORDS.iter().any(|word| text.contains(word));
        let is_warning = WARNING_PHRASES.iter().any(|phrase| text.contains(phrase));
        let is_enclosed = kept.sum_range(&(0..blocks.start)) > 0.0 && kept.sum_range(&(blocks.start..usize::MAX)) > 0.0;
        let is_footer = element.inherited_hints.intersects(Hints::FOOTER | Hints::FOOTER_CLASS | Hints::FORM);
        if is_warning && (!is_site_message || is_in_content || is_enclosed)
            || is_marked && (is_near_content || is_in_content) && !is_footer && (!is_site_message || is_enclosed)
        {
            indices.push(index);
        }
    }
    compute_scopes(outline, &indices)
}

/// Returns true if `element` starts with a label such as "Warning:", or has it as its first block.
fn has_label(outline: &Outline, element: &Element) -> bool {
    let first = &outline.blocks[element.blocks.start];
    let text = outline.get_text(first).trim_start_matches(|c: char| !c.is_alphanumeric());
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()));
    let is_box = element.tag == Tag::Quote || element.hints.contains(Hints::ASIDE);
    let is_bold = outline.get_spans(first)[0].style.strong;
    !first.is_code
        && LABELS.iter().any(|label| word.eq_ignore_ascii_case(label))
        && match rest.chars().next() {
            None => is_box || element.blocks.len() == 2,
            Some(next) => is_box || element.blocks.len() == 1 && (is_bold || matches!(next, ':' | '!')),
        }
}

/// The scope of a callout is its definition or list item, or else its section with the subsections. After the end of
/// that section's element, it is the element that contains both.
fn compute_scopes(outline: &Outline, indices: &[usize]) -> Vec<Callout> {
    let Outline { elements, blocks, .. } = outline;
    let mut is_in_callout = vec![false; blocks.len()];
    indices.iter().for_each(|&index| is_in_callout[elements[index].blocks.clone()].fill(true));
    // For each block, its heading; for each heading, the end of its section.
    let (mut headings, mut section_ends) = (Vec::with_capacity(blocks.len()), vec![blocks.len(); blocks.len()]);
    let mut open_headings: Vec<(usize, u8)> = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if let (Tag::Heading(level), false) = (outline.get_tag(block), is_in_callout[index]) {
            while let Some((heading, _)) = open_headings.pop_if(|(_, open_level)| *open_level >= level) {
                section_ends[heading] = index;
            }
            open_headings.push((index, level));
        }
        headings.push(open_headings.last().map(|(heading, _)| *heading));
    }
    let items = outline.find_nearest_ancestors(|_, element| matches!(element.tag, Tag::Definition | Tag::Item));
    let groups = outline.find_nearest_ancestors(|_, element| element.blocks.len() > 1);
    let build_callout = |&index: &usize| {
        let own_blocks = elements[index].blocks.clone();
        let scope = match (items[index].map(|item| &elements[item].blocks), headings[own_blocks.start]) {
            (Some(item), _) => item.start.saturating_sub(1)..item.end,
            (None, Some(heading)) => {
                let group = &elements[groups[blocks[heading].container].unwrap_or(0)];
                let is_closed = group.blocks.end <= own_blocks.start && group.blocks.start == heading;
                let parent = &elements[elements[index].parent].blocks;
                if is_closed && parent.contains(&heading) { parent.clone() } else { heading..section_ends[heading] }
            }
            (None, None) => 0..blocks.len(),
        };
        Callout { blocks: own_blocks, scope }
    };
    indices.iter().map(build_callout).collect()
}
