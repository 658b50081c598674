//! Detects empty elements that a script fills after the page loads.

use dom_query::{Document, Element, NodeRef};
use foldhash::HashSet;
use memchr::memmem;

use super::tag::is_heading;

const LOOKUP_CALLS: [&str; 3] = ["getElementById(", "querySelector(", "$("];
const MAX_NAME_BYTES: usize = 64;

/// The ids and classes that the page's inline scripts look up.
#[derive(Default)]
pub(super) struct ScriptTargets(HashSet<String>);

impl ScriptTargets {
    pub(super) fn from_document(document: &Document) -> Self {
        let mut names = HashSet::default();
        let is_code =
            |node: &NodeRef| node.has_name("script") && node.attr("type").is_none_or(|name| !name.contains("json"));
        for script in document.root().descendants_it().filter(is_code).map(|script| script.text()) {
            for call in LOOKUP_CALLS {
                for offset in memmem::find_iter(script.as_bytes(), call) {
                    let start = offset + call.len();
                    let argument = &script[start..script.floor_char_boundary(start + MAX_NAME_BYTES)];
                    let name = argument
                        .strip_prefix(['"', '\'', '`'])
                        .and_then(|rest| rest.split(['"', '\'', '`', ' ']).next());
                    names.extend(name.map(|name| name.trim_start_matches(['#', '.']).to_owned()));
                }
            }
        }
        Self(names)
    }

    /// Returns true if the markup of `element`, which has no text, indicates that a script supplies its content.
    pub(super) fn is_placeholder(&self, element: &Element, node: &NodeRef) -> bool {
        let is_leaf = node.first_element_child().is_none();
        let is_whole_section = || {
            node.prev_element_sibling().is_some_and(|previous| is_heading(&previous))
                && node.next_element_sibling().is_none_or(|next| is_heading(&next) || next.has_name("script"))
        };
        let name = &*element.name.local;
        if !matches!(name, "div" | "span" | "p" | "section" | "ul" | "ol" | "table" | "tbody" | "td" | "pre" | "code")
            && !name.contains('-')
        {
            return false;
        }
        let has_marker = element.attrs.iter().any(|attribute| match (&*attribute.name.local, &*attribute.value) {
            ("aria-busy", value) => value == "true",
            ("id", "root" | "app" | "swagger-ui" | "redoc") => true,
            ("id", id) => is_leaf && (self.0.contains(id) || is_whole_section()),
            ("class", class) => {
                class.contains("skeleton") || class.contains("spinner") || is_leaf && self.0.contains(class)
            }
            ("hx-get" | "x-text" | "x-html" | "v-text" | "v-html" | "ng-bind" | "data-bind" | "data-endpoint", _) => {
                true
            }
            ("src" | "data-src" | "data-url", _) => is_leaf && is_whole_section(),
            _ => false,
        });
        has_marker || is_leaf && (name == "tbody" || name.contains('-') && is_whole_section())
    }
}
