//! Recognizes a definition from one line, in any language. Parsing every matching file would be 100 times slower.

use std::ops::Range;

use thresh_document::words::contains_identifier;

const TYPE_KEYWORDS: &str = "class struct enum trait interface protocol module defmodule type newtype data record \
    object union typealias defprotocol message";
const FUNCTION_KEYWORDS: &str = "def defp defmacro defn defun fn fun func function sub proc define macro_rules";
const VARIABLE_KEYWORDS: &str = "const let var val static local using";
const STATEMENT_KEYWORDS: &str = "return new await throw else if while for yield case in not and or import from use \
    assert raise match when go defer try do is as extends implements with typeof instanceof";
/// The text around an identifier is examined up to this distance.
const MAX_CONTEXT_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DefinitionKind {
    Variable,
    Function,
    Type,
}

/// Returns the text of the line before and after `identifier`.
pub(crate) fn split_line(text: &[u8], identifier: Range<usize>) -> (&[u8], &[u8]) {
    let before = &text[identifier.start.saturating_sub(MAX_CONTEXT_BYTES)..identifier.start];
    let after = &text[identifier.end..text.len().min(identifier.end + MAX_CONTEXT_BYTES)];
    (
        &before[memchr::memrchr(b'\n', before).map_or(0, |offset| offset + 1)..],
        &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())],
    )
}

pub(crate) fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'/', b'/' | b'*', ..] | [b'*' | b'#', b' ', ..] | [b'-', b'-', ..])
}

/// Returns what the identifier at `identifier` in `text` defines, if anything.
pub(crate) fn detect_definition(text: &[u8], identifier: Range<usize>) -> Option<DefinitionKind> {
    let (before, after) = split_line(text, identifier);
    if is_comment(before) || after.starts_with(b".") || memchr::memchr3(b'=', b'"', b'`', before).is_some() {
        return None;
    }
    let is_top_level = !before.first().is_some_and(u8::is_ascii_whitespace);
    let (before, after) = (str::from_utf8(before).ok()?.trim_start(), after.utf8_chunks().next());
    let after = after.map_or("", |chunk| chunk.valid().trim());
    // Removes a qualifier, as in `def self.name`, `Type::name` and `exports.name`.
    let is_qualified = before.ends_with(['.', ':']);
    let head = if is_qualified { before.rfind(' ').map_or("", |offset| &before[..=offset]) } else { before };
    let mut words = head.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let last_word = words.clone().next_back().unwrap_or_default();
    if head.starts_with("func (") && head.ends_with(") ") && after.starts_with(['(', '[']) {
        return Some(DefinitionKind::Function);
    }
    if head.trim_start_matches("pub(").contains(['(', '{']) || head.is_empty() && !after.starts_with(['(', '=', ':']) {
        return None;
    }
    let has_keyword = |list: &str| is_keyword(list, last_word) && !head.ends_with(", ");
    let value = after.strip_prefix(['=', ':']).filter(|value| !value.starts_with(['=', '>']));
    let is_function_value = value.is_some_and(|value| value.contains("function") || value.ends_with("=> {"));
    let is_import = after.contains("require(") || after.contains("@import(");
    let is_signature = after.starts_with('(') && !after.ends_with(';') && !before.ends_with(['.', '!', '@']);
    let kind = match () {
        () if is_import => None,
        () if has_keyword(TYPE_KEYWORDS) => {
            // In C, `struct name *variable` uses the type and `struct name;` only declares it.
            let is_use = is_keyword("struct enum union", last_word)
                && after.starts_with(|c: char| c.is_ascii_lowercase() || matches!(c, '*' | ')' | ','))
                && !after.starts_with("implements")
                && !after.starts_with("final");
            let is_declaration = after == ";" && !head.starts_with("pub") || after == ",";
            (!is_use && !is_declaration && !after.starts_with("::")).then_some(DefinitionKind::Type)
        }
        () if head.starts_with("typedef ") && after == ";" || head == "} " && after == ";" => {
            Some(DefinitionKind::Type)
        }
        () if has_keyword(FUNCTION_KEYWORDS) || is_function_value => Some(DefinitionKind::Function),
        () if value.is_some() && (is_top_level || head.contains("const ") && head.contains("pub")) => (head.is_empty()
            || head.split(' ').any(|word| is_keyword(VARIABLE_KEYWORDS, word)))
        .then_some(DefinitionKind::Variable),
        () if is_signature && head.is_empty() => {
            let has_body = after.ends_with('{') && !after.contains("=>") && !after.contains(['"', '\'']);
            (has_body && after.matches('(').count() == after.matches(')').count()).then_some(DefinitionKind::Function)
        }
        () if is_signature && !last_word.is_empty() && !head.ends_with("-> ") && !head.ends_with("->") => {
            (head.ends_with([' ', '*', '&']) && !head.trim_end().ends_with([',', ':', '|', '+', '?', '<']))
                .then_some(DefinitionKind::Function)
        }
        () => None,
    };
    kind.filter(|_| !words.any(|word| is_keyword(STATEMENT_KEYWORDS, word)))
}

fn is_keyword(list: &str, word: &str) -> bool {
    !word.is_empty() && contains_identifier(list, word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_definition(line: &&str) -> bool {
        let start = line.find("name").unwrap();
        detect_definition(line.as_bytes(), start..start + 4).is_some()
    }

    #[test]
    fn definitions_are_distinguished_from_uses() {
        let definitions = [
            "  pub(crate) fn name<T>(a: T) {",
            "func (c *Context) name(key string) {",
            "    def self.name(a)",
            "export const name = {",
            "res.name = function (url) {",
            "  public static List<String> name(int a) {",
            "static struct page *name(int order)",
            "void Parser::name(int a) {",
            "  async name(config) {",
            "#define name(a) (a)",
            "name :: Int -> Int",
            "name = 3",
        ];
        assert_eq!(definitions.into_iter().find(|line| !is_definition(line)), None);
        let uses = [
            "  return name(a)",
            "  name(a)",
            "  x = name(a)",
            "  self.name(a)",
            "const name = require('x');",
            "\tstruct name *pointer;",
            "class name;",
            "// class name is",
            "import type name from 'x'",
            "int name(int a);",
            "  let name = 3;",
        ];
        assert_eq!(uses.into_iter().find(is_definition), None);
    }
}
