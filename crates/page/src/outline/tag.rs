//! The element categories that extraction distinguishes.

use dom_query::{Element, NodeRef};
use html5ever::local_name;

/// Upper bound for `colspan` and `rowspan`.
const MAX_CELL_SPAN: u8 = 50;

pub(super) fn is_heading(node: &NodeRef) -> bool {
    node.element_ref().and_then(|element| Tag::from_element(&element)).is_some_and(Tag::is_heading)
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tag {
    /// Any other block-level element.
    #[default]
    Division,
    Paragraph,
    Heading(u8),
    /// Contains the start number if the list is ordered.
    List(Option<u32>),
    Item,
    Term,
    Definition,
    Quote,
    Pre,
    Table,
    Row,
    Cell {
        header: bool,
        columns: u8,
        rows: u8,
    },
    /// Any inline element.
    Inline,
}

impl Tag {
    /// Returns `None` for an element whose content is not visible text.
    pub(crate) fn from_element(element: &Element) -> Option<Self> {
        let parse_number = |name| element.attr_ref(name).and_then(|value| value.trim().parse::<u32>().ok());
        let parse_span = |name| parse_number(name).unwrap_or(1).clamp(1, MAX_CELL_SPAN.into()) as u8;
        Some(match &*element.name.local {
            "head" | "title" | "script" | "style" | "template" | "svg" | "canvas" | "iframe" | "object" | "embed"
            | "video" | "audio" | "select" | "datalist" | "textarea" | "noframes" | "noembed" | "rp" | "rt" => {
                return None;
            }
            "p" => Self::Paragraph,
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => Self::Heading(name.as_bytes()[1] - b'0'),
            "ul" | "menu" => Self::List(None),
            "ol" => Self::List(Some(parse_number(local_name!("start")).unwrap_or(1).min(999_999))),
            "li" => Self::Item,
            "dt" | "summary" => Self::Term,
            "dd" => Self::Definition,
            "blockquote" => Self::Quote,
            "pre" | "xmp" | "listing" | "plaintext" => Self::Pre,
            "table" => Self::Table,
            "tr" => Self::Row,
            name @ ("td" | "th") => Self::Cell {
                header: name == "th",
                columns: parse_span(local_name!("colspan")),
                rows: parse_span(local_name!("rowspan")),
            },
            "html" | "body" | "div" | "main" | "article" | "section" | "nav" | "aside" | "header" | "footer"
            | "address" | "figure" | "figcaption" | "caption" | "form" | "fieldset" | "legend" | "details"
            | "dialog" | "dl" | "hr" | "center" | "hgroup" | "thead" | "tbody" | "tfoot" | "noscript" | "search" => {
                Self::Division
            }
            _ => Self::Inline,
        })
    }

    pub(crate) fn is_heading(self) -> bool {
        matches!(self, Self::Heading(_))
    }

    pub(crate) fn is_cell(self) -> bool {
        matches!(self, Self::Cell { .. })
    }
}
