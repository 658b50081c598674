//! Classifies each block as content or boilerplate.
//!
//! Two trained [`Forest`]s score each block. The first uses the block and its position (`features`). The second also
//! uses the first-stage scores of the surrounding blocks (`context`). Fixed `rules` then retain what the training
//! objective underweights, such as code and tables.

mod callouts;
pub(crate) mod context;
pub(crate) mod features;
mod forest;
pub(crate) mod layout;
mod page_type;
mod placeholders;
mod posts;
mod rules;
mod statistics;
mod text_features;

use std::sync::LazyLock;

use crate::analysis::PageAnalysis;
use crate::outline::{Hints, Outline, Tag};
pub(crate) use callouts::Callout;
use forest::Forest;
use layout::Layout;
use page_type::PageType;
pub(crate) use placeholders::has_scripted_content;

static FIRST_STAGE_MODEL: LazyLock<Forest> = LazyLock::new(|| Forest::parse(include_str!("../../model/alone.txt")));
static SECOND_STAGE_MODEL: LazyLock<Forest> =
    LazyLock::new(|| Forest::parse(include_str!("../../model/in-context.txt")));

/// Parses the embedded models before their first use. A short-lived process can call this on a background thread.
pub fn preload_models() {
    LazyLock::force(&FIRST_STAGE_MODEL);
    LazyLock::force(&SECOND_STAGE_MODEL);
}

/// Returns, for each block, the probability that it is content.
pub(crate) fn score_blocks(analysis: &PageAnalysis) -> Vec<f32> {
    let layout = Layout::new(&analysis.outline);
    let features = features::Features::new(analysis, &layout);
    let blocks = 0..analysis.outline.blocks.len();
    let mut row = Vec::new();
    let first_stage_scores: Vec<f32> = blocks
        .clone()
        .map(|block| {
            features.write_row(block, &mut row);
            FIRST_STAGE_MODEL.predict(&row)
        })
        .collect();
    let context = context::ContextFeatures::new(&analysis.outline, &layout, &first_stage_scores);
    blocks
        .map(|block| {
            features.write_row(block, &mut row);
            context.append_to_row(block, &mut row);
            SECOND_STAGE_MODEL.predict(&row)
        })
        .collect()
}

/// The blocks to render. `keep` and `starts_post` are indexed by block.
pub(crate) struct Selection {
    pub keep: Vec<bool>,
    pub starts_post: Vec<bool>,
    pub callouts: Vec<Callout>,
}

impl Selection {
    pub(crate) fn from_scores(analysis: &PageAnalysis, scores: &[f32]) -> Self {
        let page_type = PageType::detect(&analysis.head);
        let PageAnalysis { outline, is_hidden, .. } = analysis;
        let mut keep = rules::select_blocks(outline, page_type, scores, is_hidden);
        let callouts = callouts::find_callouts(outline, &keep, is_hidden);
        for block in callouts.iter().flat_map(|callout| callout.blocks.clone()) {
            let is_control =
                outline.elements[outline.blocks[block].enclosing_element].inherited_hints.contains(Hints::CONTROL);
            keep[block] |= !is_hidden[block] && !is_control;
        }
        let starts_post = if page_type.is_thread {
            posts::find_post_starts(&analysis.outline, &keep)
        } else {
            vec![false; keep.len()]
        };
        Self { keep, starts_post, callouts }
    }
}

/// Returns the index of the `<h1>` block nearest to the first kept block. An `<h1>` with the site name is further up.
pub(crate) fn find_headline(outline: &Outline, keep: &[bool]) -> Option<usize> {
    let start = keep.iter().position(|&kept| kept)?;
    let enclosing_h1 = outline.find_nearest_ancestors(|_, element| element.tag == Tag::Heading(1));
    let candidates = outline.blocks.iter().enumerate().filter(|(_, block)| {
        let inherited_hints = outline.elements[block.enclosing_element].inherited_hints;
        block.size.text_bytes > 0
            && enclosing_h1[block.container].is_some()
            && !inherited_hints.contains(Hints::NAV)
            && !inherited_hints.contains(Hints::HIDDEN)
    });
    candidates.map(|(index, _)| index).min_by_key(|index| index.abs_diff(start))
}
