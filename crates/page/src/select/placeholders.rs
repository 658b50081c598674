//! Decides whether a script supplies part of the main content.

use super::layout::get_neighbor_ranges;
use crate::analysis::PageAnalysis;
use crate::interstitial::{is_placeholder, is_script_notice};
use crate::outline::Hints;

/// Returns true if an empty placeholder element, a loading message or a request to enable JavaScript is in the main
/// element or next to a block in `keep`.
pub(crate) fn has_scripted_content(analysis: &PageAnalysis, keep: &[bool]) -> bool {
    let PageAnalysis { head, outline, is_hidden, .. } = analysis;
    let is_in_content = |element: usize, block: usize| {
        let mut neighbors = get_neighbor_ranges(block, 2).into_iter().flatten().chain([block]);
        let ancestors =
            std::iter::successors(Some(element), |&index| (index > 0).then(|| outline.elements[index].parent));
        let mut small_ancestors = ancestors
            .map(|index| &outline.elements[index])
            .take_while(|ancestor| ancestor.size.text_bytes * 2 <= outline.elements[0].size.text_bytes);
        (outline.elements[element].inherited_hints.contains(Hints::MAIN)
            || neighbors.any(|block| keep.get(block) == Some(&true)))
            && !small_ancestors.any(|ancestor| ancestor.is_hidden || ancestor.hints.intersects(Hints::BOILERPLATE))
    };
    let has_message = outline.blocks.iter().enumerate().any(|(index, block)| {
        let text = outline.get_text(block);
        let is_noscript = outline.elements[block.enclosing_element].inherited_hints.contains(Hints::NOSCRIPT);
        let is_loading = || {
            text.len() < 80
                && (text.ends_with(['.', '…']) || !text.contains(' '))
                && !outline.get_tag(block).is_heading()
                && is_placeholder(&text.to_lowercase())
        };
        let is_template = || {
            text.contains("{{") && text.contains("}}") && outline.get_spans(block).iter().all(|span| !span.style.code)
        };
        !block.is_code
            && !is_hidden[index]
            && (is_noscript && is_script_notice(text) || head.has_scripts && (is_loading() || is_template()))
            && is_in_content(block.enclosing_element, index)
    });
    has_message
        || head.has_scripts && outline.placeholders.iter().any(|&(element, block)| is_in_content(element, block))
}
