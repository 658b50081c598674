//! Builds the [`Outline`] in one traversal of the DOM tree.

use std::hash::BuildHasher;

use dom_query::{Document, NodeData, NodeId, NodeRef};
use foldhash::fast::FixedState;
use html5ever::local_name;
use thresh_text::truncate_to_line;

use super::hints::{Hints, is_callout, is_document_section};
use super::placeholder::ScriptTargets;
use super::tag::{Tag, is_heading};
use super::visibility::ControlTargets;
use super::{Block, ContentSize, Element, Outline, Span, Style, code, icon};
use crate::error::PageError;
use crate::limits::MAX_DEPTH;

impl Outline {
    pub(crate) fn from_document(document: &Document) -> Result<Self, PageError> {
        let mut builder = OutlineBuilder {
            control_targets: ControlTargets::from_document(document),
            script_targets: ScriptTargets::from_document(document),
            ..Default::default()
        };
        builder.outline.elements.push(Element::default());
        builder.visit_children(&document.root(), Cursor::default())?;
        builder.end_block();
        let mut outline = builder.outline;
        outline.elements[0].end = outline.elements.len();
        outline.compute_element_sizes();
        Ok(outline)
    }

    fn compute_element_sizes(&mut self) {
        for (index, block) in self.blocks.iter().enumerate() {
            self.elements[block.enclosing_element].add_blocks(index..index + 1, block.size);
        }
        for index in (1..self.elements.len()).rev() {
            let Element { parent, ref blocks, size, .. } = self.elements[index];
            let blocks = blocks.clone();
            self.elements[parent].add_blocks(blocks, size);
        }
    }
}

impl Element {
    fn add_blocks(&mut self, blocks: std::ops::Range<usize>, size: ContentSize) {
        self.size += size;
        if self.blocks.is_empty() {
            self.blocks = blocks;
        } else if !blocks.is_empty() {
            self.blocks = self.blocks.start.min(blocks.start)..self.blocks.end.max(blocks.end);
        }
    }
}

#[derive(Default)]
struct OutlineBuilder {
    outline: Outline,
    /// The block under construction, and the byte length of its longest text node.
    open_block: Option<(Block, usize)>,
    separator: Separator,
    control_targets: ControlTargets,
    script_targets: ScriptTargets,
}

/// The pending separator since the last text, in ascending order of precedence.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Separator {
    #[default]
    None,
    ElementEnd,
    /// An inline element ended and another started. CSS usually renders space between them.
    AdjacentElements,
    /// As `AdjacentElements`, where the second is a control or has a class, and so is likely a separate label.
    AdjacentLabels,
    /// A `<sup>` started. Without a `^`, `10<sup>6</sup>` would be rendered as `106`.
    Superscript,
    Space,
    LineBreak,
}

/// The traversal's current position and inherited style.
#[derive(Clone, Copy, Default)]
struct Cursor {
    element: usize,
    container: usize,
    style: Style,
    /// The `hash_tag_and_class` values of the three innermost block-level elements.
    template_path: [u64; 3],
}

impl OutlineBuilder {
    fn visit_children(&mut self, parent: &NodeRef, cursor: Cursor) -> Result<(), PageError> {
        for node in parent.children_it(false) {
            node.query_or(Ok(()), |inner| match &inner.data {
                NodeData::Text { contents } => {
                    self.add_text(contents, node.id, cursor);
                    Ok(())
                }
                NodeData::Element(element) => self.visit_element(element, &node, cursor),
                _ => Ok(()),
            })?;
        }
        Ok(())
    }

    fn visit_element(
        &mut self,
        element: &dom_query::Element,
        node: &NodeRef,
        parent_cursor: Cursor,
    ) -> Result<(), PageError> {
        let depth = self.outline.elements[parent_cursor.element].depth + 1;
        if depth > MAX_DEPTH {
            return Err(PageError::TooDeep);
        }
        let hints = Hints::from_attributes(element, !is_document_section(element, node));
        let is_hidden = hints.contains(Hints::HIDDEN) && !self.control_targets.is_openable(node, hints);
        let is_visible = |&tag: &Tag| match tag {
            Tag::Inline => !is_ignored_inline(element, node, hints),
            _ => !(tag.is_cell() && code::is_gutter(element, node)),
        };
        let Some(tag) = Tag::from_element(element).filter(is_visible) else {
            if !hints.contains(Hints::HIDDEN) && matches!(&*element.name.local, "svg" | "span" | "i") {
                self.add_icon_label(element, node, parent_cursor);
            }
            self.outline.ignored_nodes.push(node.id);
            return Ok(());
        };
        let tag = if code::is_code_block(element, node) { Tag::Pre } else { tag };

        let index = self.outline.elements.len();
        let mut cursor =
            Cursor { element: index, style: self.derive_style(element, parent_cursor.style), ..parent_cursor };
        if tag == Tag::Inline {
            if self.separator == Separator::ElementEnd {
                let is_label = hints.contains(Hints::CONTROL) || element.attr_ref(local_name!("class")).is_some();
                self.separator = if is_label { Separator::AdjacentLabels } else { Separator::AdjacentElements };
            }
        } else {
            self.end_block();
            cursor.container = index;
            cursor.template_path =
                [hash_tag_and_class(element), parent_cursor.template_path[0], parent_cursor.template_path[1]];
        }
        let inherited_hints = self.outline.elements[parent_cursor.element].inherited_hints | hints;
        let template_hash = FixedState::default().hash_one(cursor.template_path);
        self.outline.elements.push(Element {
            tag,
            parent: parent_cursor.element,
            depth,
            hints,
            inherited_hints,
            is_hidden,
            is_callout: is_callout(element),
            template_hash,
            ..Default::default()
        });

        let text_start = self.outline.text.len();
        match &*element.name.local {
            _ if tag == Tag::Pre => self.add_code_block(node, cursor, depth)?,
            "br" if self.separator == Separator::LineBreak => self.end_block(),
            "br" => self.separator = Separator::LineBreak,
            "sup" => {
                self.separator = self.separator.max(Separator::Superscript);
                self.visit_children(node, cursor)?;
            }
            "input"
                if element.attr("type").as_deref() == Some("checkbox")
                    && (element.has_attr("disabled") || self.outline.elements[cursor.container].tag.is_cell()) =>
            {
                self.add_text(if element.has_attr("checked") { "[x] " } else { "[ ] " }, node.id, cursor);
            }
            "img" => self.add_image(element, node.id, cursor),
            "math" if let Some(source) = code::extract_tex_source(node) => {
                self.add_text(&source, node.id, Cursor { style: Style { math: true, ..cursor.style }, ..cursor });
            }
            _ => self.visit_children(node, cursor)?,
        }
        if self.outline.text.len() == text_start && !is_hidden {
            if tag.is_cell()
                && let Some(label) = icon::describe_cell(node)
            {
                self.add_text(&label, node.id, cursor);
            } else if self.script_targets.is_placeholder(element, node) {
                self.outline.placeholders.push((index, self.outline.blocks.len()));
            } else if tag == Tag::Inline {
                self.add_icon_label(element, node, cursor);
            }
        }
        self.outline.elements[index].end = self.outline.elements.len();
        if tag == Tag::Inline {
            self.separator = self.separator.max(Separator::ElementEnd);
        } else {
            self.end_block();
        }
        Ok(())
    }

    /// Adds the accessible name of `element`, which has no visible text, unless it labels a control or a link.
    fn add_icon_label(&mut self, element: &dom_query::Element, node: &NodeRef, cursor: Cursor) {
        let is_in_cell = self.outline.elements[cursor.container].tag.is_cell();
        let is_control = cursor.style.link.is_some()
            || self.outline.elements[cursor.element].inherited_hints.intersects(Hints::CONTROL | Hints::NAV);
        if element.attrs.is_empty() && !node.has_name("svg") || is_control && !is_in_cell {
            return;
        }
        let is_icon = (is_in_cell || node.has_name("span") || icon::is_icon(node)) && !node.has_name("a");
        let name = is_icon.then(|| icon::find_accessible_name(element, node)).flatten();
        if let Some(label) = name.or_else(|| icon::find_adjacent_label(element, node))
            && !self.outline.text.ends_with(label.trim())
        {
            self.separator = self.separator.max(Separator::Space);
            // Icon fonts use `<i>`, which is not emphasis here.
            self.add_text(&label, node.id, Cursor { style: Style { emphasis: false, ..cursor.style }, ..cursor });
            self.separator = Separator::Space;
        }
    }

    fn derive_style(&mut self, element: &dom_query::Element, mut style: Style) -> Style {
        match &*element.name.local {
            "a" if let Some(href) = element.attr("href") => {
                style.link = Some(self.outline.urls.len());
                self.outline.urls.push(href);
            }
            "b" | "strong" => style.strong = true,
            "i" | "em" => style.emphasis = true,
            "s" | "del" | "strike" => style.strikethrough = true,
            "code" | "kbd" | "samp" | "tt" => style.code = true,
            _ => {}
        }
        style
    }

    fn add_text(&mut self, text: &str, node: NodeId, cursor: Cursor) {
        let trimmed = text.trim_start_matches(is_blank);
        if trimmed.len() < text.len() {
            self.separator = self.separator.max(Separator::Space);
        }
        if trimmed.is_empty() {
            return;
        }
        let start = self.write_separator(trimmed, cursor.style);
        let mut words = trimmed.split(is_blank).filter(|word| !word.is_empty());
        self.outline.text.extend(words.next());
        for word in words {
            self.outline.text.push(' ');
            self.outline.text.push_str(word);
        }
        self.add_span(start, None, node, cursor);
        self.separator = if text.ends_with(is_blank) { Separator::Space } else { Separator::None };
    }

    /// Writes the pending separator before `next`. Returns the start offset of the new span.
    fn write_separator(&mut self, next: &str, style: Style) -> usize {
        let text = &mut self.outline.text;
        let start = text.len();
        match self.separator {
            _ if self.open_block.is_none() => {}
            Separator::LineBreak => text.push('\n'),
            Separator::Superscript
                if next.starts_with(|c: char| c.is_numeric() || matches!(c, '-' | '−' | 'n' | 'x'))
                    && !next.starts_with("nd") =>
            {
                text.push('^');
            }
            Separator::Space => text.push(' '),
            Separator::AdjacentElements | Separator::AdjacentLabels
                if !style.code && needs_word_separator(text, next) =>
            {
                text.push(' ');
            }
            Separator::AdjacentLabels
                if !style.code && starts_with_word(text.chars().rev()) && starts_with_word(next.chars()) =>
            {
                text.push(' ');
            }
            _ => {}
        }
        start
    }

    fn add_image(&mut self, element: &dom_query::Element, node: NodeId, cursor: Cursor) {
        let description = truncate_to_line(element.attr_ref(local_name!("alt")).unwrap_or_default(), usize::MAX);
        let mut sources = ["data-src", "src"].into_iter().filter_map(|name| element.attr(name));
        let Some(source) = sources.find(|source| !source.is_empty() && !source.starts_with("data:")) else { return };
        // An image without alt text has no information for the model.
        if !description.is_empty() {
            let start = self.write_separator(&description, cursor.style);
            self.outline.text.push_str(&description);
            self.outline.urls.push(source);
            self.add_span(start, Some(self.outline.urls.len() - 1), node, cursor);
            self.separator = Separator::None;
        }
    }

    fn add_code_block(&mut self, node: &NodeRef, cursor: Cursor, depth: usize) -> Result<(), PageError> {
        let text = code::extract_code(node, depth)?;
        if text.is_empty() {
            return Ok(());
        }
        let start = self.outline.text.len();
        self.outline.text.push_str(&text);
        let first_text = node.descendants_it().find(NodeRef::is_nonempty_text).map_or(node.id, |text| text.id);
        self.add_span(start, None, first_text, Cursor { style: Style { code: true, ..Style::default() }, ..cursor });
        if let Some((block, _)) = &mut self.open_block {
            block.is_code = true;
            block.language = code::detect_language(node);
        }
        Ok(())
    }

    /// Appends the text from offset `start` to the open block, opening a block if there is none.
    fn add_span(&mut self, start: usize, image: Option<usize>, node: NodeId, cursor: Cursor) {
        let Outline { elements, spans, text, .. } = &mut self.outline;
        let (block, max_span_bytes) = self.open_block.get_or_insert_with(|| {
            let Cursor { element: enclosing_element, container, .. } = cursor;
            let spans = spans.len()..spans.len();
            (
                Block {
                    enclosing_element,
                    container,
                    spans,
                    size: ContentSize::default(),
                    is_code: false,
                    language: None,
                    node,
                },
                0,
            )
        });
        // A closed element (`end != 0`) cannot contain the new text.
        while elements[block.enclosing_element].end != 0 {
            block.enclosing_element = elements[block.enclosing_element].parent;
        }
        let length = if image.is_some() { 0 } else { text.len() - start };
        let link_bytes = if cursor.style.link.is_some() { length } else { 0 };
        block.size += ContentSize { text_bytes: length, link_bytes, image_count: image.is_some().into() };
        if length > *max_span_bytes {
            (*max_span_bytes, block.node) = (length, node);
        }
        match spans[block.spans.clone()].last_mut() {
            Some(last) if last.style == cursor.style && last.image.or(image).is_none() => last.text.end = text.len(),
            _ => spans.push(Span { text: start..text.len(), style: cursor.style, image }),
        }
        block.spans.end = spans.len();
    }

    fn end_block(&mut self) {
        self.outline.blocks.extend(self.open_block.take().map(|(block, _)| block));
        self.separator = Separator::None;
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.is_control() || c == '\u{200b}' || c == '\u{feff}'
}

/// Returns true if concatenating `before` and `after` would merge two words, such as `Price` and `Size`. A drop cap is
/// not separated from its word.
fn needs_word_separator(before: &str, after: &str) -> bool {
    let mut last = before.chars().rev();
    last.next().is_some_and(|c| c.is_alphanumeric() || c == ':')
        && last.next().is_some_and(|c| !c.is_whitespace())
        && after.starts_with(|c: char| c.is_uppercase() || c.is_numeric())
}

fn starts_with_word(characters: impl Iterator<Item = char>) -> bool {
    characters.take(2).filter(char::is_ascii_alphabetic).count() == 2
}

/// Returns true for hidden inline text, icon fonts and heading permalinks.
fn is_ignored_inline(element: &dom_query::Element, node: &NodeRef, hints: Hints) -> bool {
    let class = element.attr_ref(local_name!("class")).unwrap_or_default();
    let has_child = |name| node.children_it(false).any(|child| child.has_name(name));
    match &*element.name.local {
        "a" if !hints.contains(Hints::HIDDEN)
            && element.attr_ref(local_name!("href")).is_some_and(|href| href.contains('#')) =>
        {
            let is_anchor_symbol = |text: NodeRef| matches!(text.text().trim_matches(is_blank), "#" | "¶" | "§" | "🔗");
            class.contains("headerlink") || node.first_child().filter(NodeRef::is_text).is_some_and(is_anchor_symbol)
        }
        "span" | "i" | "small" | "img" if !has_child("math") => {
            hints.contains(Hints::HIDDEN)
                || icon::has_invisible_text(element)
                || ["katex-html", "editsection"].iter().any(|name| class.contains(name))
        }
        "span" => false,
        // A button after the text of a heading is a tool, such as "Copy link".
        "button"
            if node.parent().is_some_and(|parent| is_heading(&parent))
                && node.prev_sibling().is_some_and(|previous| !previous.text().trim().is_empty()) =>
        {
            true
        }
        _ => {
            let is_block = |node: NodeRef| {
                node.element_ref()
                    .is_some_and(|element| Tag::from_element(&element).is_some_and(|tag| tag != Tag::Inline))
            };
            hints.contains(Hints::HIDDEN) && !node.descendants_it().any(is_block)
        }
    }
}

/// Hashes the tag name and the first class up to its first digit.
fn hash_tag_and_class(element: &dom_query::Element) -> u64 {
    let class = element.attr_ref(local_name!("class")).and_then(|class| class.split_ascii_whitespace().next());
    let stem = class.and_then(|class| class.split(|c: char| c.is_ascii_digit()).next());
    FixedState::default().hash_one((&*element.name.local, stem))
}
