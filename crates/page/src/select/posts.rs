//! Finds the boundaries between the posts of a thread, so that an answer is not merged into the question.

use super::statistics::PrefixSums;
use crate::outline::{Element, Outline};

/// An element with this much kept text counts as a post even if its sibling has a different template.
pub(super) const MIN_POST_BYTES: f32 = 100.0;

/// Returns, for each block, whether it is the first kept block of a post other than the first post.
pub(super) fn find_post_starts(outline: &Outline, keep: &[bool]) -> Vec<bool> {
    let sizes = || outline.blocks.iter().map(|block| block.size.text_bytes as f32);
    let kept_text = PrefixSums::new(sizes().zip(keep).map(|(size, &is_kept)| size * f32::from(is_kept)));
    // Unlike a paragraph, a post contains dropped text such as buttons, votes or a date.
    let has_dropped_text = |element: &Element| kept_text.sum_range(&element.blocks) < element.size.text_bytes as f32;
    let mut starts_post = vec![false; keep.len()];
    // For each element, its last visited child that contains kept text.
    let mut last_kept_children: Vec<Option<&Element>> = vec![None; outline.elements.len()];
    for element in outline.elements[1..].iter().filter(|element| kept_text.sum_range(&element.blocks) > 0.0) {
        let Some(previous) = last_kept_children[element.parent].replace(element) else { continue };
        let are_posts = previous.template_hash == element.template_hash
            || [previous, element].iter().all(|post| kept_text.sum_range(&post.blocks) >= MIN_POST_BYTES);
        if are_posts
            && has_dropped_text(previous)
            && has_dropped_text(element)
            && let Some(first) = element.blocks.clone().find(|&block| keep[block])
        {
            starts_post[first] = true;
        }
    }
    starts_post
}
