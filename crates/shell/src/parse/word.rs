//! Converts words, quoted strings and here-documents.

use std::ops::Range;

use tree_sitter::Node;

use super::Converter;
use super::tree::{build_tree, normalize_input};
use crate::syntax::{Word, WordPart, decode_escapes, escape_pattern};

const HEREDOC_ESCAPES: &str = "$`\\";

impl<'a> Converter<'a> {
    /// Joins adjacent nodes: the grammar splits some words, such as those with a line continuation.
    pub(super) fn convert_words(&mut self, nodes: &[Node]) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        let mut previous_end = 0;
        for node in nodes {
            match words.last_mut() {
                Some(word) if matches!(self.get_slice(previous_end..node.start_byte()), "" | "\\\n") => {
                    self.append_parts(*node, word);
                }
                _ => self.append_parts(*node, words.push_mut(Word::new())),
            }
            previous_end = node.end_byte();
        }
        words
    }

    pub(super) fn append_parts(&mut self, node: Node, word: &mut Word) {
        let text = self.get_text(node);
        let get_content = |prefix_length| text.get(prefix_length..text.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "command_name" | "concatenation" | "translated_string" => {
                for child in self.list_children(node) {
                    if node.kind() != "translated_string" || child.is_named() {
                        self.append_parts(child, word);
                    }
                }
            }
            "raw_string" => word.push(WordPart::Pattern(escape_pattern(get_content(1)))),
            "ansi_c_string" => word.push(match decode_escapes(get_content(2)) {
                Some(content) => WordPart::Pattern(escape_pattern(&content)),
                None => WordPart::Opaque(text.to_owned()),
            }),
            "string" => {
                let range = node.start_byte() + 1..node.end_byte().saturating_sub(1);
                self.append_quoted_parts(node, range, "$`\\\"", word);
            }
            _ => {
                let expansion = self.convert_expansion(node, false);
                word.push(expansion.unwrap_or_else(|| WordPart::Pattern(text.to_owned())));
            }
        }
    }

    /// The node of an expansion includes preceding whitespace, which stands for a quote in a here-document.
    fn get_expansion_text(&self, node: Node) -> &'a str {
        self.get_text(node).trim_start_matches(|item: char| item.is_whitespace() || item == '"')
    }

    fn convert_expansion(&mut self, node: Node, is_quoted: bool) -> Option<WordPart> {
        let source = self.get_expansion_text(node);
        Some(match node.kind() {
            "simple_expansion" | "expansion" => {
                let name = source.trim_start_matches(['$', '{']).trim_end_matches('}');
                if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                    WordPart::Variable { name: name.to_owned(), is_quoted }
                } else {
                    WordPart::Opaque(source.to_owned())
                }
            }
            "command_substitution" | "process_substitution" => {
                let mut script = self.convert_children(node);
                // `$(< file)` is equivalent to `$(cat file)`.
                if let Some(redirect) = node.child_by_field_name("redirect").filter(|_| script.is_empty()) {
                    let command = script.push_mut(super::create_command(super::create_simple_body(), node));
                    self.attach_redirect(redirect, command);
                }
                if let [command] = &mut script[..]
                    && source.trim_start_matches(['$', '(', ' ']).starts_with('<')
                    && node.kind() == "command_substitution"
                {
                    super::append_arguments(command, [vec![WordPart::Pattern("cat".into())]]);
                }
                WordPart::Substitution { script, source: source.to_owned() }
            }
            "arithmetic_expansion" | "array" => WordPart::Opaque(source.to_owned()),
            _ => return None,
        })
    }

    /// Appends `range` of `node`, in which a backslash escapes only the characters of `escapable` and a newline.
    fn append_quoted_parts(&mut self, node: Node, range: Range<usize>, escapable: &str, word: &mut Word) {
        let mut offset = range.start;
        for child in self.list_children(node) {
            let Some(expansion) = self.convert_expansion(child, true) else { continue };
            let start = child.end_byte() - self.get_expansion_text(child).len();
            word.extend([unescape_quoted(self.get_slice(offset..start), escapable), expansion]);
            offset = child.end_byte();
        }
        word.push(unescape_quoted(self.get_slice(offset..range.end), escapable));
    }

    pub(super) fn convert_heredoc(&self, body: &str, is_quoted: bool, strips_tabs: bool) -> Word {
        let mut word = match body {
            _ if is_quoted => vec![WordPart::Pattern(escape_pattern(body))],
            _ if !body.contains(['$', '`']) => vec![unescape_quoted(body, HEREDOC_ESCAPES)],
            _ => parse_heredoc_expansions(body, self.depth).unwrap_or_else(|| vec![WordPart::Opaque("$_".into())]),
        };
        if strips_tabs {
            strip_leading_tabs(&mut word);
        }
        word
    }
}

/// Parses `body` as a double-quoted string, from which it differs only in that its quotes are literal.
fn parse_heredoc_expansions(body: &str, depth: usize) -> Option<Word> {
    let tree = build_tree(&normalize_input(&format!("\"{}\"", body.replace('"', " "))))?;
    let source = format!("\"{body}\"");
    let root = Some(tree.root_node()).filter(|root| !root.has_error())?;
    let string = root.descendant_for_byte_range(0, source.len()).filter(|node| node.kind() == "string")?;
    let mut converter =
        Converter { source: &source, input_texts: Default::default(), comments: Vec::new(), depth, is_complete: true };
    let mut word = Word::new();
    converter.append_quoted_parts(string, 1..source.len() - 1, HEREDOC_ESCAPES, &mut word);
    Some(word)
}

fn strip_leading_tabs(word: &mut Word) {
    let mut is_line_start = true;
    for part in word {
        let WordPart::Pattern(pattern) = part else {
            is_line_start = false;
            continue;
        };
        pattern.retain(|character| {
            let is_indentation = is_line_start && character == '\t';
            is_line_start = is_indentation || character == '\n';
            !is_indentation
        });
    }
}

fn unescape_quoted(text: &str, escapable: &str) -> WordPart {
    let mut content = String::with_capacity(text.len());
    for (character, is_escaped) in crate::syntax::decode_pattern(text) {
        match character {
            '\n' if is_escaped => {}
            _ if is_escaped && !escapable.contains(character) => content.extend(['\\', character]),
            _ => content.push(character),
        }
    }
    WordPart::Pattern(escape_pattern(&content))
}
