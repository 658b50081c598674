//! Converts tree-sitter's concrete tree to the syntax tree.

mod heredoc;
mod tree;
mod word;

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use self::heredoc::InputText;
use crate::limits::{MAX_COMMAND_BYTES, MAX_DEPTH};
use crate::syntax::{Body, Command, Operator, Redirect, RedirectKind, Script, Word, WordPart};

pub(crate) struct ParsedScript {
    pub script: Script,
    /// Byte ranges, in source order.
    pub comments: Vec<Range<usize>>,
    /// False after a syntax error or past a limit.
    pub is_complete: bool,
}

pub(crate) fn parse_script(source: &str) -> ParsedScript {
    let mut input = tree::normalize_input(&source[..source.floor_char_boundary(MAX_COMMAND_BYTES)]);
    let input_texts = heredoc::extract_input_texts(&mut input);
    let Some(tree) = (source.len() <= MAX_COMMAND_BYTES).then(|| tree::build_tree(&input)).flatten() else {
        return ParsedScript { script: Vec::new(), comments: Vec::new(), is_complete: false };
    };
    let root = tree.root_node();
    let mut converter =
        Converter { source, input_texts, comments: Vec::new(), depth: 0, is_complete: !root.has_error() };
    let script = converter.convert_children(root);
    converter.comments.sort_by_key(|comment| comment.start);
    converter.comments.dedup();
    ParsedScript { script, comments: converter.comments, is_complete: converter.is_complete }
}

struct Converter<'a> {
    source: &'a str,
    input_texts: HashMap<usize, InputText>,
    comments: Vec<Range<usize>>,
    depth: usize,
    is_complete: bool,
}

impl<'a> Converter<'a> {
    fn get_slice(&self, range: Range<usize>) -> &'a str {
        self.source.get(range.start..range.end.min(self.source.len())).unwrap_or_default()
    }

    fn get_text(&self, node: Node) -> &'a str {
        self.get_slice(node.byte_range())
    }

    /// The children of `node` other than comments, which are recorded.
    fn list_children<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        let (comments, children): (Vec<_>, _) =
            node.children(&mut node.walk()).partition(|item| item.kind() == "comment");
        self.comments.extend(comments.iter().map(Node::byte_range));
        children
    }

    /// Flattens lists and pipelines. The grammar nests them without regard to redirections, and
    /// as deeply as they are long, so this uses an explicit stack.
    fn convert_children(&mut self, parent: Node) -> Script {
        let mut script = Script::new();
        if self.depth >= MAX_DEPTH {
            self.is_complete = false;
            return script;
        }
        self.depth += 1;
        let mut stack = self.list_children(parent);
        stack.reverse();
        while let Some(node) = stack.pop() {
            let operator = match node.kind() {
                "&&" => Some(Operator::And),
                "||" => Some(Operator::Or),
                "|" | "|&" => Some(Operator::Pipe),
                "&" => Some(Operator::Background),
                _ => None,
            };
            match (node.kind(), script.last_mut()) {
                (_, Some(last)) if let Some(operator) = operator => last.operator = operator,
                (_, Some(last)) if is_redirect(node) => self.attach_redirect(node, last),
                ("redirected_statement", _) => {
                    if node.child_by_field_name("body").is_none() && node.child(0).is_some_and(is_redirect) {
                        script.push(create_command(create_simple_body(), node));
                    }
                    stack.extend(self.list_children(node).into_iter().rev());
                }
                ("list" | "pipeline" | "do_group" | "elif_clause" | "else_clause" | "case_item" | "ERROR", _) => {
                    stack.extend(self.list_children(node).into_iter().rev());
                }
                _ => script.extend(self.convert_command(node)),
            }
        }
        self.depth -= 1;
        script
    }

    fn convert_command(&mut self, node: Node) -> Option<Command> {
        let body = match node.kind() {
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                let children = self.list_children(node);
                return Some(self.convert_simple_command(node, children));
            }
            "variable_assignment" => return Some(self.convert_simple_command(node, vec![node])),
            "compound_statement" if !self.get_text(node).starts_with("((") => Body::Group(self.convert_children(node)),
            "test_command" | "compound_statement" => {
                Body::Simple { assignments: Vec::new(), words: vec![vec![WordPart::Pattern("test".into())]] }
            }
            "subshell" => Body::Subshell(self.convert_children(node)),
            "for_statement" => {
                let values: Vec<Node> = node.children_by_field_name("value", &mut node.walk()).collect();
                Body::For {
                    variable: self.get_text(node.child_by_field_name("variable")?).to_owned(),
                    values: self.convert_words(&values),
                    body: self.convert_children(node),
                }
            }
            "if_statement"
            | "case_statement"
            | "while_statement"
            | "c_style_for_statement"
            | "negated_command"
            | "function_definition" => Body::Conditional(self.convert_children(node)),
            _ => return None,
        };
        Some(create_command(body, node))
    }

    fn convert_simple_command(&mut self, node: Node, children: Vec<Node>) -> Command {
        let (mut assignments, mut word_nodes, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        for child in children {
            match child.kind() {
                // `time (make)`.
                "subshell" => return create_command(Body::Subshell(self.convert_children(child)), node),
                "variable_assignment" => assignments.extend(self.convert_assignment(child)),
                _ if is_redirect(child) => redirects.push(child),
                _ => word_nodes.push(child),
            }
        }
        // `export A=1` only assigns.
        if node.kind() == "declaration_command" && !assignments.is_empty() {
            word_nodes.clear();
        }
        let mut command = create_command(Body::Simple { assignments, words: self.convert_words(&word_nodes) }, node);
        for redirect in redirects {
            self.attach_redirect(redirect, &mut command);
        }
        command
    }

    fn convert_assignment(&mut self, node: Node) -> Option<(String, Word)> {
        let name = self.get_text(node.child_by_field_name("name")?).to_owned();
        let mut value = Word::new();
        if node.child(1).is_some_and(|operator| operator.kind() == "+=") {
            value.push(WordPart::Variable { name: name.clone(), is_quoted: true });
        }
        if let Some(node) = node.child_by_field_name("value") {
            self.append_parts(node, &mut value);
        }
        Some((name, value))
    }

    fn attach_redirect(&mut self, node: Node, command: &mut Command) {
        command.span.end = command.span.end.max(node.end_byte());
        let children = self.list_children(node);
        let descriptor = node.child_by_field_name("descriptor").map(|descriptor| self.get_text(descriptor));
        // A here-document that `extract_input_texts` did not recognize.
        self.is_complete &= node.kind() == "file_redirect";
        let Some(index) = children.iter().position(|child| !child.is_named()) else { return };
        let operator = children[index].kind();
        let mut words = self.convert_words(&children[index + 1..]).into_iter();
        let target = if operator.ends_with('-') { None } else { words.next() };
        // The grammar reads the arguments after a redirection as further targets.
        append_arguments(command, words);
        let Some(mut target) = target else { return };
        let is_descriptor =
            matches!(&target[..], [WordPart::Pattern(text)] if text == "-" || text.parse::<u8>().is_ok());
        let kind = match operator {
            "<" | "<<" | "<<-" | "<<<" => {
                match self.input_texts.remove(&(children[index].end_byte().saturating_sub(1))) {
                    None => RedirectKind::Input,
                    Some(InputText::HereString) => {
                        target.push(WordPart::Pattern("\n".into()));
                        RedirectKind::InputText
                    }
                    Some(InputText::HereDocument { body, is_quoted, strips_tabs }) => {
                        target = self.convert_heredoc(self.get_slice(body), is_quoted, strips_tabs);
                        RedirectKind::InputText
                    }
                }
            }
            "<&" | ">&" if is_descriptor || operator == "<&" => return,
            _ => RedirectKind::Output {
                is_stdout: descriptor.is_none_or(|descriptor| descriptor == "1"),
                is_append: operator.ends_with(">>"),
            },
        };
        command.redirects.push(Redirect { kind, target });
    }
}

fn is_redirect(node: Node) -> bool {
    node.kind().ends_with("_redirect")
}

fn create_simple_body() -> Body {
    Body::Simple { assignments: Vec::new(), words: Vec::new() }
}

fn create_command(body: Body, node: Node) -> Command {
    Command { body, redirects: Vec::new(), operator: Operator::Sequence, span: node.byte_range() }
}

fn append_arguments(command: &mut Command, arguments: impl IntoIterator<Item = Word>) {
    if let Body::Simple { words, .. } = &mut command.body {
        words.extend(arguments);
    }
}
