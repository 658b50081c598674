//! Groups blocks by enclosing element, by template and by heading.

use std::ops::Range;

use foldhash::HashMap;

use super::statistics::PrefixSums;
use crate::outline::Outline;

/// Number of successively larger enclosing elements that contribute features to a block.
pub(super) const ENCLOSING_GROUP_COUNT: usize = 4;

pub(crate) struct Layout {
    /// For each element, the innermost ancestor that contains more blocks.
    larger_ancestors: Vec<usize>,
    /// For each block, an id shared by all blocks with the same template.
    pub template_ids: Vec<usize>,
    /// For each template id, the index of its first block.
    pub template_first_blocks: Vec<usize>,
    /// For each block, the block range from its heading to the next heading.
    pub sections: Vec<Range<usize>>,
}

impl Layout {
    pub(crate) fn new(outline: &Outline) -> Self {
        let mut larger_ancestors = vec![0; outline.elements.len()];
        for (index, element) in outline.elements.iter().enumerate() {
            let is_wrapped = outline.elements[element.parent].blocks.len() == element.blocks.len();
            larger_ancestors[index] = if is_wrapped { larger_ancestors[element.parent] } else { element.parent };
        }
        let mut ids_by_hash = HashMap::default();
        let mut template_first_blocks = Vec::new();
        let template_ids = outline
            .blocks
            .iter()
            .enumerate()
            .map(|(index, block)| {
                *ids_by_hash.entry(outline.elements[block.container].template_hash).or_insert_with(|| {
                    template_first_blocks.push(index);
                    template_first_blocks.len() - 1
                })
            })
            .collect();
        let mut sections = Vec::with_capacity(outline.blocks.len());
        for blocks in outline.blocks.chunk_by(|_, next| !outline.get_tag(next).is_heading()) {
            sections.extend(std::iter::repeat_n(sections.len()..sections.len() + blocks.len(), blocks.len()));
        }
        Self { larger_ancestors, template_ids, template_first_blocks, sections }
    }

    /// Returns the indices of successively larger elements that contain `block` and other blocks.
    pub(crate) fn find_enclosing_groups(&self, outline: &Outline, block: usize) -> [usize; ENCLOSING_GROUP_COUNT] {
        let enclosing_element = outline.blocks[block].enclosing_element;
        let mut group = if outline.elements[enclosing_element].blocks.len() > 1 {
            enclosing_element
        } else {
            self.larger_ancestors[enclosing_element]
        };
        std::array::from_fn(|_| {
            let inner = group;
            group = self.larger_ancestors[group];
            inner
        })
    }

    /// Returns, for each template id, the sum of `values` over its blocks.
    pub(crate) fn sum_by_template(&self, values: &PrefixSums) -> Vec<f32> {
        let mut totals = vec![0.0; self.template_first_blocks.len()];
        for (block, &template_id) in self.template_ids.iter().enumerate() {
            totals[template_id] += values.get(block);
        }
        totals
    }
}

/// Returns the ranges of the `count` blocks before `block` and the `count` blocks after it.
pub(super) fn get_neighbor_ranges(block: usize, count: usize) -> [Range<usize>; 2] {
    [block.saturating_sub(count)..block, block + 1..block + 1 + count]
}
