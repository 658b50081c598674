//! Runs Readability. It is accurate only on articles, so its result is one feature for `select`, not the final
//! selection.

use std::collections::HashSet;

use dom_query::{Document, NodeId};
use dom_smoothie::{Config, ParsePolicy, Readability};

use crate::outline::{Hints, Outline};

/// Readability visits each node once per ancestor. It is skipped if the sum of element depths exceeds this limit.
const MAX_NODE_VISITS: usize = 1_000_000;

/// Returns, for each block, whether it is part of the article. Falls back to all blocks outside the site chrome.
pub(crate) fn find_article_blocks(document: Document, outline: &Outline) -> Vec<bool> {
    let visit_count: usize = outline.elements.iter().map(|element| element.depth).sum();
    match (visit_count <= MAX_NODE_VISITS).then(|| find_article_nodes(document, outline)).flatten() {
        Some(nodes) => outline.blocks.iter().map(|block| nodes.contains(&block.node)).collect(),
        None => outline
            .blocks
            .iter()
            .map(|block| !outline.elements[block.enclosing_element].inherited_hints.intersects(Hints::SITE_CHROME))
            .collect(),
    }
}

fn find_article_nodes(document: Document, outline: &Outline) -> Option<HashSet<NodeId>> {
    for node in &outline.ignored_nodes {
        document.tree.remove_from_parent(node);
    }
    let config = Config { disable_json_ld: true, keep_classes: true, ..Default::default() };
    let mut readability = Readability::with_document(document, None, Some(config)).ok()?;
    // `parse_with_policy` modifies the document in place, so the retained nodes keep the ids stored in `outline`.
    readability.parse_with_policy(ParsePolicy::Strict).ok()?;
    let article = readability.doc.select_single("#readability-page-1");
    Some(article.nodes().first()?.descendants_it().map(|node| node.id).collect())
}
