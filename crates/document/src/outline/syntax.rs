//! Finds definitions with tree-sitter.

use std::cell::Cell;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use super::indented::{find_comment_start, strip_line_number};
use super::section::{MAX_UNSPLIT_DEFINITION_BYTES, Section};
use crate::document::Document;
use crate::language::Language;

/// Larger sources are usually generated. They use the indentation parser, which is about 100 times faster.
const MAX_SOURCE_BYTES: usize = 400_000;
const MAX_DEPTH: usize = 40;
/// The lexer receives the text in chunks of this size, so that the bytes that it scans can be counted.
const CHUNK_BYTES: usize = 128;
/// The lexer may scan `BASE_SCAN_BYTES` plus this multiple of the text's size.
const MAX_SCANS_PER_BYTE: usize = 16;
const BASE_SCAN_BYTES: usize = 1 << 20;

/// Returns `None` if the text exceeds a size or work limit, has too many syntax errors, or has no definitions.
pub(super) fn parse_definitions(document: &Document, language: Language) -> Option<Vec<Section>> {
    if document.slice_text(document.indices()).len() > MAX_SOURCE_BYTES || !document.has_consecutive_lines() {
        return None;
    }
    let text: &str = &document.indices().flat_map(|line| [strip_line_number(document, line), "\n"]).collect::<String>();
    let mut parser = Parser::new();
    parser.set_language(&language.load_grammar()).ok()?;
    // Error recovery can be very slow. The limit is a step count, not a timeout, so that the result is deterministic.
    let mut remaining_steps = 100 + text.len() / 20;
    // A lexer can rescan without taking a step: Python's looks ahead over all following comments at each comment line.
    let scan_budget = Cell::new(BASE_SCAN_BYTES + MAX_SCANS_PER_BYTE * text.len());
    let mut read_chunk = |offset: usize, _| {
        scan_budget.set(scan_budget.get().saturating_sub(CHUNK_BYTES));
        let end = if scan_budget.get() > 0 { text.ceil_char_boundary(offset + CHUNK_BYTES) } else { offset };
        text.as_bytes().get(offset..end).unwrap_or_default()
    };
    let mut check_progress = |_: &ParseState| {
        remaining_steps = remaining_steps.saturating_sub(1);
        if remaining_steps > 0 && scan_budget.get() > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut check_progress);
    let tree = parser.parse_with_options(&mut read_chunk, None, Some(options)).filter(|_| scan_budget.get() > 0)?;
    let mut collector = DefinitionCollector { document, text, sections: Vec::new(), error_line_count: 0 };
    collector.collect_children(tree.root_node(), 0, 0);
    (collector.error_line_count * 4 < document.len() && !collector.sections.is_empty()).then_some(collector.sections)
}

struct DefinitionCollector<'d> {
    document: &'d Document,
    text: &'d str,
    sections: Vec<Section>,
    error_line_count: usize,
}

impl DefinitionCollector<'_> {
    /// Collects the definitions below `parent` that start at line index `min_start` or later; returns the line after them.
    fn collect_children(&mut self, parent: Node, mut min_start: usize, depth: usize) -> usize {
        if depth > MAX_DEPTH {
            return min_start;
        }
        for node in parent.named_children(&mut parent.walk()) {
            let first = node.start_position().row;
            let end = (node.end_position().row + usize::from(node.end_position().column > 0)).min(self.document.len());
            self.error_line_count += if node.is_error() { end.saturating_sub(first) } else { 0 };
            let definition = unwrap_definition(node);
            let is_local = depth > 0 && !is_definition_scope(parent.kind());
            let name = self
                .find_name_node(definition, end > first + 1, is_local)
                .filter(|_| first >= min_start && end > first);
            let Some(name) = name else {
                if end > first + 2 {
                    min_start = self.collect_children(node, min_start, depth + 1);
                }
                continue;
            };
            let heading = name.start_position().row.clamp(first, end - 1);
            let start = find_comment_start(self.document, first, min_start);
            let name = self.text[name.byte_range()].lines().next().unwrap_or_default().trim_matches(['"', '\'', '`']);
            let name =
                name.split_once('<').filter(|(_, generics)| generics.ends_with('>')).map_or(name, |(name, _)| name);
            self.sections.push(Section::new(start..end, heading, name));
            if is_container(definition.kind()) {
                self.collect_children(definition, heading + 1, depth + 1);
            } else if node.byte_range().len() > MAX_UNSPLIT_DEFINITION_BYTES {
                // A long function that is mostly inner definitions is a module or a suite of tests.
                let section_count = self.sections.len();
                self.collect_children(definition, heading + 1, depth + 1);
                if self.sections[section_count..].iter().map(|inner| inner.pieces.len()).sum::<usize>() * 2
                    < end - first
                {
                    self.sections.truncate(section_count);
                }
            }
            min_start = end;
        }
        min_start
    }

    /// Returns the name node of `node`, or `None` if `node` is not a definition.
    fn find_name_node<'t>(&self, node: Node<'t>, is_multiline: bool, is_local: bool) -> Option<Node<'t>> {
        let get_field = |name: &str| node.child_by_field_name(name);
        let kind = node.kind();
        match kind {
            "impl_item" => get_field("type"),
            "function_definition" | "type_definition" if get_field("declarator").is_some() => {
                Some(find_declared_name(node))
            }
            "call_expression" if is_multiline => {
                let arguments = get_field("arguments")?;
                let first = arguments.named_child(0).filter(|first| first.kind().contains("string"));
                let takes_function =
                    arguments.named_children(&mut node.walk()).any(|argument| is_function(argument.kind()));
                takes_function.then(|| first.or(get_field("function")))?
            }
            "assignment"
            | "assignment_expression"
            | "variable_declarator"
            | "pair"
            | "field_definition"
            | "public_field_definition" => {
                let value = get_field("right").or(get_field("value"))?;
                let is_definition = is_function(value.kind()) || (!is_local && (is_multiline || kind == "assignment"));
                is_definition.then(|| ["left", "name", "key", "property"].into_iter().find_map(get_field))?
            }
            "declaration" | "field_declaration" if !is_local && is_multiline => match get_field("declarator") {
                Some(_) => Some(find_declared_name(node)),
                None => get_field("type")?.child_by_field_name("name"),
            },
            "type_declaration" | "const_declaration" | "var_declaration" if !is_local => {
                std::iter::successors(Some(node), |inner| {
                    inner.named_children(&mut inner.walk()).find(|child| !child.is_extra())
                })
                .find_map(|inner| inner.child_by_field_name("name"))
            }
            "struct_specifier" | "union_specifier" | "enum_specifier" | "class_specifier" => {
                get_field("body").and(get_field("name"))
            }
            "preproc_def" | "preproc_function_def" | "mod_item" if !is_multiline => None,
            "method_signature"
            | "abstract_method_signature"
            | "function_signature"
            | "internal_module"
            | "preproc_def"
            | "preproc_function_def" => get_field("name"),
            _ if ["_item", "_definition", "_declaration"].iter().any(|suffix| kind.ends_with(suffix))
                && !["field", "parameter"].iter().any(|part| kind.contains(part)) =>
            {
                get_field("name")
            }
            _ => None,
        }
    }
}

/// Returns the definition inside an `export`, a decorator, a `template` or a statement.
fn unwrap_definition(node: Node) -> Node {
    const WRAPPERS: [&str; 7] = [
        "export_statement",
        "decorated_definition",
        "template_declaration",
        "ambient_declaration",
        "expression_statement",
        "lexical_declaration",
        "variable_declaration",
    ];
    find_innermost(node, |outer| {
        WRAPPERS
            .contains(&outer.kind())
            .then(|| outer.named_children(&mut outer.walk()).filter(|child| !child.is_extra()).last())?
    })
}

/// Returns the identifier in a C declarator such as `*(*name[3])(int)`.
fn find_declared_name(node: Node) -> Node {
    find_innermost(node, |outer| {
        outer
            .child_by_field_name("declarator")
            .or(outer.named_child(0).filter(|_| outer.kind().ends_with("_declarator")))
    })
}

fn find_innermost<'t>(node: Node<'t>, inner: impl Fn(&Node<'t>) -> Option<Node<'t>>) -> Node<'t> {
    std::iter::successors(Some(node), inner).take(MAX_DEPTH).last().unwrap_or(node)
}

fn is_function(kind: &str) -> bool {
    matches!(kind, "function_expression" | "arrow_function" | "generator_function" | "class" | "func_literal")
}

fn is_container(kind: &str) -> bool {
    ["class", "impl", "trait", "mod", "namespace", "interface", "struct_specifier", "enum_declaration", "record"]
        .iter()
        .any(|part| kind.contains(part))
}

/// Returns true if variables declared directly in a node of `kind` belong to the outline.
fn is_definition_scope(kind: &str) -> bool {
    kind.starts_with("preproc_")
        || matches!(kind, "declaration_list" | "field_declaration_list" | "class_body" | "ERROR")
}
