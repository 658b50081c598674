//! Finds the text alternative of an icon.

use dom_query::{Element, NodeRef};
use html5ever::local_name;

const SCREEN_READER_CLASSES: [&str; 4] = ["sr-only", "visually-hidden", "visuallyhidden", "screen-reader"];
/// Icon fonts that draw the glyph named by the element's text.
const LIGATURE_FONT_CLASSES: [&str; 2] = ["material-icons", "material-symbols"];

fn has_class_part(element: &Element, parts: &[&str]) -> bool {
    element.attr_ref(local_name!("class")).is_some_and(|class| parts.iter().any(|part| class.contains(part)))
}

/// Returns true if the text of `element` is not drawn as text.
pub(super) fn has_invisible_text(element: &Element) -> bool {
    has_class_part(element, &SCREEN_READER_CLASSES) || has_class_part(element, &LIGATURE_FONT_CLASSES)
}

/// Returns the name in the attributes of `element`, or in the `<title>` child of an `<svg>`.
pub(super) fn find_accessible_name(element: &Element, node: &NodeRef) -> Option<String> {
    let find_title = || node.children_it(false).find(|child| child.has_name("title")).map(|title| title.text());
    let names = ["aria-label", "alt", "title"].into_iter().filter_map(|name| element.attr(name));
    names.chain(std::iter::once_with(find_title).flatten()).find(|name| !name.trim().is_empty()).map(String::from)
}

/// Returns true if `node` is drawn as a picture or a glyph.
pub(super) fn is_icon(node: &NodeRef) -> bool {
    node.element_ref().is_some_and(|element| {
        matches!(&*element.name.local, "svg" | "i")
            || element.attr_ref(local_name!("role")) == Some("img")
            || element.name.local.contains("icon")
            || has_class_part(&element, &["icon", "emoji"])
    })
}

/// Returns the screen reader text that `node` supplies for an adjacent or enclosing icon.
pub(super) fn find_adjacent_label(element: &Element, node: &NodeRef) -> Option<String> {
    let has_icon =
        || [node.prev_element_sibling(), node.next_element_sibling(), node.parent()].iter().flatten().any(is_icon);
    (has_class_part(element, &SCREEN_READER_CLASSES) && has_icon()).then(|| node.text().into())
}

/// Returns the text for a `cell` that has no visible text: its first label, or else the mark that an icon's class names.
pub(super) fn describe_cell(cell: &NodeRef) -> Option<String> {
    /// An icon has few nodes. The bound keeps nested cells linear.
    const MAX_NODES: usize = 32;
    let nodes = || std::iter::once(*cell).chain(cell.descendants_it().take(MAX_NODES));
    let label = nodes().find_map(|node| {
        let element = node.element_ref().filter(|element| !element.has_attr("hidden"))?;
        find_accessible_name(&element, &node).or_else(|| has_invisible_text(&element).then(|| node.text().into()))
    });
    label.or_else(|| {
        let names = nodes().flat_map(|node| [node.class(), node.attr("href"), node.attr("data-icon")]).flatten();
        names.into_iter().find_map(|name| {
            name.split(|c: char| !c.is_ascii_alphabetic()).find_map(|word| match word {
                "check" | "checkmark" | "tick" | "yes" => Some("✓".to_owned()),
                "times" | "xmark" | "cross" | "close" => Some("✗".to_owned()),
                _ => None,
            })
        })
    })
}
