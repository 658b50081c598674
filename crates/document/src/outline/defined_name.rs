//! Finds the name that one line of source code defines, without a grammar.

use crate::document::measure_indentation;
use crate::words::is_identifier_character;

const DEFINITION_KEYWORDS: [&str; 28] = [
    "def",
    "defp",
    "defn",
    "defun",
    "defmodule",
    "defmacro",
    "fn",
    "fun",
    "func",
    "function",
    "sub",
    "proc",
    "procedure",
    "subroutine",
    "class",
    "module",
    "struct",
    "enum",
    "trait",
    "interface",
    "object",
    "impl",
    "extension",
    "protocol",
    "namespace",
    "package",
    "type",
    "record",
];
const STATEMENT_KEYWORDS: [&str; 22] = [
    "if", "else", "elif", "elsif", "unless", "for", "foreach", "while", "until", "switch", "case", "when", "match",
    "try", "catch", "return", "with", "using", "lock", "new", "await", "throw",
];

/// A line that starts with one of these declares a member, even without a keyword, parameters or a body.
const MODIFIERS: [&str; 7] = ["public", "private", "protected", "internal", "override", "static", "abstract"];

/// Returns the name that `line` defines, if it is the first line of a block.
pub(super) fn parse_defined_name(line: &str) -> Option<String> {
    let code = remove_type_syntax(line);
    let (head, is_call) = code.split_once('(').map_or((code.as_str(), false), |(head, _)| (head, true));
    let words: Vec<&str> = (head.split(|c: char| !is_identifier_character(c) && !".?!-".contains(c)))
        .filter(|word| !word.is_empty())
        .collect();
    let first_word = *words.first()?;
    if STATEMENT_KEYWORDS.contains(&first_word) && !words.contains(&"class") {
        return None;
    }
    if matches!(first_word, "describe" | "context" | "it" | "test") && code.trim_end().ends_with(" do") {
        return line.split(['"', '\'']).nth(1).or(words.get(1).copied()).map(String::from);
    }
    let is_keyword = |word: &&str| DEFINITION_KEYWORDS.contains(word);
    // A second keyword is part of the first in `enum class`, and is the name in `def type`.
    let after_keyword = words.iter().take(5).position(is_keyword).and_then(|index| match words[index + 1..] {
        ["class" | "struct" | "interface", name, ..] => Some(name),
        [name, ..] => Some(name),
        [] => None,
    });
    let is_member = MODIFIERS.contains(&first_word);
    let is_signature = is_call
        && !head.contains(['=', '"'])
        && (is_member || !head.contains('.'))
        && (words.len() > 1 || line.trim_end().ends_with('{') || measure_indentation(line) == 0);
    let last_word = words.last().copied().filter(|_| is_signature);
    let name = after_keyword.or(last_word).or_else(|| {
        let declaration = head.split(['=', '{', ';', ':']).next()?;
        declaration.split_whitespace().skip(1).last().filter(|_| is_member)
    })?;
    // Removes the receiver in `def self.name` and `fun String.name`.
    let has_receiver = words.iter().any(|word| matches!(*word, "def" | "fun"));
    Some(name.rsplit_once('.').filter(|_| has_receiver).map_or(name, |(_, name)| name).to_owned())
}

/// Returns true if `line` is a whole definition, as in `public int Size() => 1;` or `fun size() = 1`.
pub(super) fn is_single_line_definition(line: &str) -> bool {
    let head = line.split(['(', '=', ';', '"', '\'']).next().unwrap_or_default();
    let mut words = head.split_whitespace();
    let has_keyword = words.clone().rev().skip(1).any(|word| matches!(word, "fun" | "function" | "def" | "class"));
    let is_method = words.next().is_some_and(|word| MODIFIERS.contains(&word)) && line[head.len()..].starts_with('(');
    line.trim_start().starts_with(char::is_lowercase) && (has_keyword || is_method)
}

/// Removes type arguments, as in `Map<K, V>`, and a tuple type after a modifier.
fn remove_type_syntax(line: &str) -> String {
    let mut code = String::with_capacity(line.len());
    let (mut depth, mut brackets) = (0, ('<', '>'));
    let last_angle = line.rfind('>').unwrap_or(0);
    for (offset, character) in line.char_indices() {
        if depth == 0 {
            let starts_tuple = character == '('
                && MODIFIERS.iter().any(|word| code.strip_suffix(' ').is_some_and(|code| code.ends_with(word)));
            brackets = if starts_tuple { ('(', ')') } else { ('<', '>') };
        }
        match character {
            _ if character == brackets.0 && (character == '(' || offset < last_angle) => depth += 1,
            _ if character == brackets.1 && depth > 0 => depth -= 1,
            _ if depth == 0 => code.push(character),
            _ => {}
        }
    }
    code
}
