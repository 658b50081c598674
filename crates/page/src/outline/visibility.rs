//! Distinguishes hidden text from collapsed text that a reader can open.

use dom_query::{Document, NodeRef};
use foldhash::HashSet;

use super::hints::Hints;
use super::{Block, Outline, Tag};

/// Maximum number of levels between a panel and the tab group or accordion that contains it.
const MAX_PANEL_DEPTH: usize = 3;
/// Visible text shorter than this, such as "Loading", is not the body of a page.
const MAX_PLACEHOLDER_BYTES: usize = 20;

/// The ids of the elements that a tab, button or link on the page refers to.
#[derive(Default)]
pub(super) struct ControlTargets(HashSet<String>);

impl ControlTargets {
    pub(super) fn from_document(document: &Document) -> Self {
        let mut ids = HashSet::default();
        for element in document.root().descendants_it().filter_map(|node| node.element_ref()) {
            for attribute in &element.attrs {
                let is_reference = match &*attribute.name.local {
                    "href" => attribute.value.starts_with('#'),
                    "aria-controls" | "data-target" | "data-bs-target" | "data-tab" | "popovertarget" => true,
                    _ => false,
                };
                if is_reference {
                    ids.extend(attribute.value.split_whitespace().map(|id| id.trim_start_matches('#').to_owned()));
                }
            }
        }
        Self(ids)
    }

    /// Returns true if the hidden `node` is a tab panel or a collapsed section.
    pub(super) fn is_openable(&self, node: &NodeRef, hints: Hints) -> bool {
        let get_hints = |node: &NodeRef| node.element_ref().map(|element| Hints::from_element(&element));
        let is_toggle = |node: NodeRef| {
            node.has_attr("aria-expanded")
                || node.has_attr("onclick")
                || node.attr("role").as_deref() == Some("tablist")
        };
        let follows_toggle = || {
            let previous = node.prev_element_sibling();
            previous.into_iter().chain(previous.and_then(|previous| previous.first_element_child())).any(is_toggle)
        };
        // Inside a panel, as opposed to a group of panels, hidden text stays hidden when the panel opens.
        let is_panel = |node: &NodeRef| {
            node.has_name("details")
                || node.attr("role").as_deref() == Some("tabpanel")
                || get_hints(node).is_some_and(|hints| hints.contains(Hints::HIDDEN))
        };
        let is_group = |node: NodeRef| {
            get_hints(&node).is_some_and(|hints| hints.contains(Hints::PANEL))
                || node.class().is_some_and(|class| class.contains("code-group"))
                || node.first_element_child().is_some_and(is_toggle)
        };
        hints.contains(Hints::PANEL)
            || node.id_attr().is_some_and(|id| self.0.contains(&*id))
            || follows_toggle()
            || node.ancestors_it(Some(MAX_PANEL_DEPTH)).take_while(|ancestor| !is_panel(ancestor)).any(is_group)
    }
}

impl Outline {
    /// Returns, for each block, whether the page hides it. A hidden wrapper of the page's body is not hidden, because a
    /// script reveals it after loading.
    pub(crate) fn find_hidden_blocks(&self) -> Vec<bool> {
        let mut body_bytes = vec![0];
        let mut headline_counts = vec![0];
        for (index, block) in self.blocks.iter().enumerate() {
            let is_body = !self.elements[block.enclosing_element].inherited_hints.intersects(Hints::SITE_CHROME);
            body_bytes.push(body_bytes[index] + usize::from(is_body) * (block.size.text_bytes - block.size.link_bytes));
            headline_counts.push(headline_counts[index] + usize::from(self.get_tag(block) == Tag::Heading(1)));
        }
        let (total_bytes, headline_count) = (body_bytes[self.blocks.len()], headline_counts[self.blocks.len()]);
        let hidden_ancestors = self.find_nearest_ancestors(|_, element| {
            let sum = |sums: &[usize]| sums[element.blocks.end] - sums[element.blocks.start];
            let has_only_headline = headline_count > 0 && sum(&headline_counts) == headline_count;
            let is_wrapper = sum(&body_bytes) * 2 > total_bytes
                && (has_only_headline
                    || element.hints.contains(Hints::MAIN)
                    || total_bytes - sum(&body_bytes) < (total_bytes / 20).max(MAX_PLACEHOLDER_BYTES));
            element.is_hidden && !is_wrapper
        });
        let is_hidden = |block: &Block| hidden_ancestors[block.enclosing_element].is_some();
        let has_visible_text = self.blocks.iter().any(|block| block.size.text_bytes > 0 && !is_hidden(block));
        self.blocks.iter().map(|block| has_visible_text && is_hidden(block)).collect()
    }
}
