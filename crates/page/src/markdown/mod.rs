//! Renders the selected blocks as GitHub Flavored Markdown.

mod inline;
mod table;

use std::ops::Range;

use thresh_text::markdown::format_code_block;

use crate::analysis::PageAnalysis;
use crate::outline::{Outline, Tag};
use inline::BlockKind;

/// Lists and block quotes nested deeper than this are not indented further.
const MAX_INDENT_DEPTH: usize = 12;

/// Precedes each block that the page hides.
const HIDDEN_MARKER: &str = "(hidden on the page)";

pub(crate) struct Rendering {
    pub markdown: String,
    /// For each block, its zero-based lines in `markdown`. The cells of a table all have the lines of the table.
    pub block_lines: Vec<Range<usize>>,
}

pub(crate) fn render_blocks(analysis: &PageAnalysis, keep: &[bool], starts_post: &[bool]) -> Rendering {
    let PageAnalysis { outline, head, is_hidden, .. } = analysis;
    let base = head.base.as_ref();
    let mut block_lines = Vec::with_capacity(keep.len());
    let is_data_table = outline.detect_data_tables();
    let enclosing_tables = outline.find_nearest_ancestors(|index, _| is_data_table[index]);
    let enclosing_cells = outline.find_nearest_ancestors(|_, element| element.tag.is_cell());
    let enclosing_headings = outline.find_nearest_ancestors(|_, element| element.tag.is_heading());
    let mut writer = Writer::new(outline);
    let mut index = 0;
    while let Some(block) = outline.blocks.get(index) {
        let first_line = writer.line_count;
        // A `<caption>` is inside the table but outside every cell.
        let is_in_cell = |&table: &usize| enclosing_cells[block.container].is_some_and(|cell| cell > table);
        if let Some(table) = enclosing_tables[block.container].filter(is_in_cell) {
            let end = outline.elements[table].blocks.end;
            if keep[index..end].contains(&true) {
                writer.write_block(table, &table::render_table(outline, table, keep, is_hidden, base));
            }
            block_lines.resize(end, first_line..writer.line_count);
            index = end;
            continue;
        }
        if starts_post[index] && writer.indenting_ancestors[block.container].is_none() {
            writer.write_block(0, "---");
        }
        // Joins the blocks of one heading, such as a signature and its `where` clause.
        let find_heading = |block: usize| {
            enclosing_headings[outline.blocks[block].container]
                .filter(|_| keep[block] && !outline.blocks[block].is_code)
        };
        if index > 0 && find_heading(index).is_some() && find_heading(index) == find_heading(index - 1) {
            writer.markdown.extend([" ", &inline::render_block(outline, block, BlockKind::Heading, base)]);
        } else if keep[index] {
            let text = match enclosing_headings[block.container].map(|heading| outline.elements[heading].tag) {
                _ if block.is_code => {
                    format_code_block(block.language.as_deref().unwrap_or_default(), outline.get_text(block))
                }
                Some(Tag::Heading(heading_level)) => {
                    format!(
                        "{} {}",
                        "#".repeat(heading_level.into()),
                        inline::render_block(outline, block, BlockKind::Heading, base)
                    )
                }
                _ => inline::render_block(outline, block, BlockKind::Paragraph, base),
            };
            let separator = if block.is_code { "\n" } else { " " };
            let text = if is_hidden[index] { [HIDDEN_MARKER, separator, &text].concat() } else { text };
            writer.write_block(block.container, &text);
        }
        block_lines.push(first_line..writer.line_count);
        index += 1;
    }
    Rendering { markdown: writer.markdown, block_lines }
}

/// Appends Markdown blocks, indented for their enclosing list items and block quotes.
struct Writer<'a> {
    outline: &'a Outline,
    markdown: String,
    line_count: usize,
    /// For each element, the index of the innermost enclosing list item or block quote.
    indenting_ancestors: Vec<Option<usize>>,
    /// For each item of an ordered list, its number.
    item_numbers: Vec<Option<u32>>,
    /// The list items and block quotes that enclose the last written block, outermost first.
    open_containers: Vec<usize>,
}

impl<'a> Writer<'a> {
    fn new(outline: &'a Outline) -> Self {
        let enclosing_lists = outline.find_nearest_ancestors(|_, element| matches!(element.tag, Tag::List(_)));
        let mut item_numbers = vec![None; outline.elements.len()];
        let mut indent_depths = vec![0; outline.elements.len()];
        for (index, element) in outline.elements.iter().enumerate() {
            indent_depths[index] =
                indent_depths[element.parent] + usize::from(matches!(element.tag, Tag::Item | Tag::Quote));
            match (element.tag, enclosing_lists[index]) {
                // The entry of the list element stores the next item number.
                (Tag::List(first), _) => item_numbers[index] = first,
                (Tag::Item, Some(list)) => {
                    item_numbers[index] = item_numbers[list];
                    item_numbers[list] = item_numbers[list].map(|number| number + 1);
                }
                _ => {}
            }
        }
        let indenting_ancestors = outline.find_nearest_ancestors(|index, element| {
            matches!(element.tag, Tag::Item | Tag::Quote) && indent_depths[index] <= MAX_INDENT_DEPTH
        });
        Self {
            outline,
            markdown: String::new(),
            line_count: 0,
            indenting_ancestors,
            item_numbers,
            open_containers: Vec::new(),
        }
    }

    fn write_block(&mut self, element: usize, text: &str) {
        if text.is_empty() {
            return;
        }
        let elements = &self.outline.elements;
        let ancestors = std::iter::successors(self.indenting_ancestors[element], |&inner| {
            self.indenting_ancestors[elements[inner].parent]
        });
        let mut containers: Vec<usize> = ancestors.collect();
        containers.reverse();
        let shared_depth = containers.iter().zip(&self.open_containers).take_while(|(a, b)| a == b).count();
        let format_indent = |containers: &[usize]| {
            containers.iter().map(|&container| self.format_continuation_indent(container)).collect::<String>()
        };
        let (outer_indent, inner_indent) = (format_indent(&containers[..shared_depth]), format_indent(&containers));
        let markers: String =
            containers[shared_depth..].iter().map(|&container| self.format_marker(container)).collect();

        let is_item = |container: &usize| elements[*container].tag == Tag::Item;
        let continues_list = containers.get(shared_depth).is_some_and(|item| {
            let is_nested = shared_depth > 0
                && is_item(&containers[shared_depth - 1])
                && self.item_numbers[*item].is_none_or(|first| first == 1);
            let follows_sibling = self
                .open_containers
                .get(shared_depth)
                .is_some_and(|&last| elements[last].parent == elements[*item].parent);
            is_item(item) && (is_nested || follows_sibling)
        });
        if !self.markdown.is_empty() {
            self.markdown.push('\n');
            if !continues_list {
                self.markdown.extend([outer_indent.trim_end(), "\n"]);
                self.line_count += 1;
            }
        }
        self.line_count += text.split('\n').count();
        let mut lines = text.split('\n');
        self.markdown.extend([&outer_indent, &markers, lines.next().unwrap_or_default()]);
        for line in lines {
            self.markdown.extend(["\n", if line.is_empty() { inner_indent.trim_end() } else { &inner_indent }, line]);
        }
        self.open_containers = containers;
    }

    fn format_marker(&self, container: usize) -> String {
        match (self.outline.elements[container].tag, self.item_numbers[container]) {
            (Tag::Quote, _) => "> ".to_owned(),
            (_, Some(number)) => format!("{number}. "),
            (_, None) => "- ".to_owned(),
        }
    }

    fn format_continuation_indent(&self, container: usize) -> String {
        self.format_marker(container).replace(|c| c != '>', " ")
    }
}
