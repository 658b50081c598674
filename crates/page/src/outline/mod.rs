//! Represents a page as a flat list of text [`Block`]s and their enclosing [`Element`]s.
//!
//! Both lists are in document order, so a parent precedes its children and each element covers one contiguous range of
//! blocks. Later stages therefore run in single passes, without recursion.

mod builder;
mod code;
mod hints;
mod icon;
mod placeholder;
mod tag;
mod visibility;

use std::ops::{AddAssign, Range};

use dom_query::NodeId;
use html5ever::tendril::StrTendril;

pub(crate) use hints::Hints;
pub(crate) use tag::Tag;

#[derive(Default)]
pub(crate) struct Outline {
    /// Index 0 is the document root.
    pub elements: Vec<Element>,
    pub blocks: Vec<Block>,
    pub spans: Vec<Span>,
    /// The concatenated text of all spans.
    pub text: String,
    /// The unresolved URLs of links and images.
    pub urls: Vec<StrTendril>,
    /// Nodes that contribute no visible text, such as scripts and SVG.
    pub ignored_nodes: Vec<NodeId>,
    /// The empty elements that a script fills, each with the index of the next block.
    pub placeholders: Vec<(usize, usize)>,
}

#[derive(Default)]
pub(crate) struct Element {
    pub tag: Tag,
    pub parent: usize,
    pub depth: usize,
    /// The index after this element's last descendant.
    pub end: usize,
    pub hints: Hints,
    /// The union of `hints` and the hints of all ancestors.
    pub inherited_hints: Hints,
    /// True if the element is hidden and is not a panel that a reader can open. Not inherited.
    pub is_hidden: bool,
    /// True if the role or class marks the element as a warning or a note.
    pub is_callout: bool,
    /// Equal for elements generated from the same template, such as the posts of a thread.
    pub template_hash: u64,
    /// The indices of the blocks that this element fully contains.
    pub blocks: Range<usize>,
    pub size: ContentSize,
}

/// A paragraph, heading, list item, table cell or code block.
pub(crate) struct Block {
    /// Index of the innermost element that contains the whole block.
    pub enclosing_element: usize,
    /// Index of the innermost block-level element that contains the block.
    pub container: usize,
    pub spans: Range<usize>,
    pub size: ContentSize,
    pub is_code: bool,
    pub language: Option<String>,
    /// The DOM node that contributed the longest text.
    pub node: NodeId,
}

/// A run of text with one style inside a block.
pub(crate) struct Span {
    pub text: Range<usize>,
    pub style: Style,
    /// For an image, an index into [`Outline::urls`]; `text` is then its alt text.
    pub image: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Style {
    /// An index into [`Outline::urls`].
    pub link: Option<usize>,
    pub strong: bool,
    pub emphasis: bool,
    pub strikethrough: bool,
    pub code: bool,
    pub math: bool,
}

/// Text is measured in bytes, not words, so that writing systems without spaces get a comparable weight.
#[derive(Clone, Copy, Default)]
pub(crate) struct ContentSize {
    pub text_bytes: usize,
    pub link_bytes: usize,
    pub image_count: usize,
}

impl AddAssign for ContentSize {
    fn add_assign(&mut self, other: Self) {
        self.text_bytes += other.text_bytes;
        self.link_bytes += other.link_bytes;
        self.image_count += other.image_count;
    }
}

impl Outline {
    pub(crate) fn get_spans(&self, block: &Block) -> &[Span] {
        &self.spans[block.spans.clone()]
    }

    pub(crate) fn get_text(&self, block: &Block) -> &str {
        &self.text[self.spans[block.spans.start].text.start..self.spans[block.spans.end - 1].text.end]
    }

    pub(crate) fn get_tag(&self, block: &Block) -> Tag {
        self.elements[block.container].tag
    }

    /// Returns, for each element, the index of the innermost ancestor (or itself) that satisfies `predicate`.
    pub(crate) fn find_nearest_ancestors(&self, predicate: impl Fn(usize, &Element) -> bool) -> Vec<Option<usize>> {
        let mut ancestors: Vec<Option<usize>> = Vec::with_capacity(self.elements.len());
        for (index, element) in self.elements.iter().enumerate() {
            ancestors.push(if predicate(index, element) {
                Some(index)
            } else {
                ancestors.get(element.parent).copied().flatten()
            });
        }
        ancestors
    }

    /// Returns, for each element, whether it is a data table rather than a layout table.
    pub(crate) fn detect_data_tables(&self) -> Vec<bool> {
        #[derive(Clone, Default)]
        struct Table {
            row_count: usize,
            cell_count: usize,
            has_header: bool,
            is_layout: bool,
            max_cell_bytes: usize,
        }
        let enclosing_tables = self.find_nearest_ancestors(|_, element| element.tag == Tag::Table);
        let mut tables = vec![Table::default(); self.elements.len()];
        for element in &self.elements[1..] {
            let Some(table) = enclosing_tables[element.parent].map(|index| &mut tables[index]) else { continue };
            match element.tag {
                Tag::Row => table.row_count += 1,
                Tag::Cell { header, .. } => {
                    table.cell_count += 1;
                    table.has_header |= header;
                    table.max_cell_bytes = table.max_cell_bytes.max(element.size.text_bytes);
                }
                Tag::Table => table.is_layout = true,
                // A Markdown cell cannot contain a fenced block, so a table with multi-line code counts as layout.
                Tag::Pre => {
                    let mut code = self.blocks[element.blocks.clone()].iter();
                    table.is_layout |= code.any(|block| self.get_text(block).contains('\n'));
                }
                _ => {}
            }
        }
        let is_data_table = |table: &Table| {
            let is_grid = table.row_count > 1 && table.cell_count > table.row_count && table.max_cell_bytes < 800;
            !table.is_layout && (is_grid || (table.has_header && table.cell_count > 1 && table.max_cell_bytes < 4000))
        };
        tables.iter().map(is_data_table).collect()
    }
}
