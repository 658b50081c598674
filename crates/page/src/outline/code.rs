//! Extracts code and formulas from syntax-highlighter and MathML markup.

use dom_query::{Element, NodeData, NodeRef};
use html5ever::local_name;
use thresh_text::truncate_to_line;

use super::hints::Hints;
use super::tag::Tag;
use crate::error::PageError;
use crate::limits::MAX_DEPTH;

/// A wrapper's `class` is scanned once per code block inside it, so the scanned length is bounded.
const MAX_CLASS_BYTES: usize = 512;
const MAX_WRAPPER_ATTRIBUTES: usize = 50;
const LANGUAGE_PREFIXES: &[&str] =
    &["language-", "lang-", "highlight-source-", "highlight-text-", "highlight-", "brush:", "src-"];
/// Language names that are recognized as a class without a prefix.
#[rustfmt::skip]
const LANGUAGES: &[&str] = &[
    "bash", "c", "clojure", "console", "cpp", "csharp", "css", "dart", "diff", "dockerfile", "elixir", "erlang", "go",
    "graphql", "haskell", "html", "ini", "java", "javascript", "js", "json", "jsx", "julia", "kotlin", "lua",
    "makefile", "ocaml", "perl", "php", "powershell", "python", "r", "ruby", "rust", "scala", "scss", "sh", "shell",
    "sql", "swift", "toml", "ts", "tsx", "typescript", "xml", "yaml", "zig",
];
const NON_LANGUAGE_NAMES: &[&str] =
    &["none", "default", "plain", "plaintext", "undefined", "auto", "rouge", "override", "en"];

fn iter_classes(element: &Element) -> impl Iterator<Item = &str> {
    let class_list = element.attr_ref(local_name!("class")).unwrap_or_default();
    class_list[..class_list.floor_char_boundary(MAX_CLASS_BYTES)].split_ascii_whitespace()
}

/// Returns true if `element` is a code block that does not use `<pre>`.
pub(super) fn is_code_block(element: &Element, node: &NodeRef) -> bool {
    let preserves_whitespace = || {
        let style = element.attr_ref(local_name!("style")).unwrap_or_default();
        style.contains("white-space") && style.contains("pre")
    };
    match &*element.name.local {
        "code" => {
            let has_child = |name| node.children_it(false).any(|child| child.has_name(name));
            let has_no_adjacent_text = || {
                node.prev_sibling().into_iter().chain(node.next_sibling()).all(|sibling| !sibling.is_nonempty_text())
            };
            !has_child("pre")
                && (has_child("br")
                    || has_child("div")
                    || ((preserves_whitespace() || has_no_adjacent_text())
                        && node.immediate_text().trim().contains('\n')))
        }
        "table" => iter_classes(element).any(|class| class == "highlight" || class == "js-file-line-container"),
        "div" => {
            iter_classes(element).any(|class| matches!(class, "cm-content" | "react-code-lines" | "syntaxhighlighter"))
        }
        _ => false,
    }
}

/// Returns true if `element` contains only line numbers, which must not be copied into the code.
pub(super) fn is_gutter(element: &Element, node: &NodeRef) -> bool {
    let has_gutter_class = iter_classes(element).any(|class| {
        matches!(class, "ln" | "lnt" | "gl")
            || ["lineno", "line-num", "linenum", "lineNum", "LineNum", "gutter"].iter().any(|name| class.contains(name))
    });
    // A wrapper of the code can have a gutter class too, so the text must be numeric.
    has_gutter_class
        && node
            .descendants_it()
            .all(|inner| !inner.is_text() || inner.text().chars().all(|c| c.is_ascii_digit() || c.is_whitespace()))
}

/// Returns the code in `node`, with one line per rendered line. `depth` is the nesting depth of `node`.
pub(super) fn extract_code(node: &NodeRef, depth: usize) -> Result<String, PageError> {
    let mut code = String::new();
    append_code(node, depth, &mut code)?;
    code.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    let code = code.replace('\u{a0}', " ");
    let indented_start = code[..code.len() - code.trim_start().len()].rfind('\n').map_or(0, |offset| offset + 1);
    Ok(code[indented_start..].trim_end().to_owned())
}

fn append_code(parent: &NodeRef, depth: usize, code: &mut String) -> Result<(), PageError> {
    if depth > MAX_DEPTH {
        return Err(PageError::TooDeep);
    }
    let is_table = parent.element_ref().is_some_and(|element| matches!(&*element.name.local, "table" | "tbody" | "tr"));
    // True directly after a line element, whose newline may still follow in the next node.
    let mut line_ended = false;
    for node in parent.children_it(false) {
        let Some(element) = node.element_ref() else {
            node.query(|inner| match &inner.data {
                NodeData::Text { contents } if !is_table => {
                    code.push_str(contents.strip_prefix('\n').filter(|_| line_ended).unwrap_or(contents));
                }
                _ => {}
            });
            line_ended = false;
            continue;
        };
        let Some(tag) = Tag::from_element(&element) else { continue };
        if element.name.local == local_name!("br") {
            if !std::mem::take(&mut line_ended) {
                code.push('\n');
            }
        } else if !is_gutter(&element, &node) && !is_decoration(&element) {
            let start = code.len();
            append_code(&node, depth + 1, code)?;
            let is_line = match tag {
                Tag::Inline => iter_classes(&element).any(|class| matches!(class, "line" | "code-line" | "token-line")),
                tag => !tag.is_cell(),
            };
            line_ended = is_line && !code[start..].ends_with('\n');
            if line_ended {
                code.push('\n');
            }
        }
    }
    Ok(())
}

fn is_decoration(element: &Element) -> bool {
    element.name.local == local_name!("button") || Hints::from_element(element).contains(Hints::HIDDEN)
}

/// Returns the language declared on `node`, its `<code>` child or one of its three nearest ancestors.
pub(super) fn detect_language(node: &NodeRef) -> Option<String> {
    let inner = node.children_it(false).filter(|child| child.has_name("code")).take(1);
    let own_nodes = inner.chain([*node]).map(|node| (node, true));
    own_nodes.chain(node.ancestors_it(Some(3)).map(|node| (node, false))).find_map(|(node, is_own)| {
        let element = node.element_ref().filter(|element| element.attrs.len() <= MAX_WRAPPER_ATTRIBUTES)?;
        let attributes = element.attrs.iter().filter(|attribute| match &*attribute.name.local {
            "data-language" | "data-lang" | "data-code-language" | "language" | "syntax" => true,
            "lang" => is_own,
            _ => false,
        });
        let prefixed = iter_classes(&element).filter_map(|class| {
            let name = LANGUAGE_PREFIXES.iter().find_map(|prefix| class.strip_prefix(prefix))?;
            // `highlight-python` names a language, but `highlight-wrapper` does not.
            let is_unambiguous = !class.starts_with("highlight-") || class.starts_with("highlight-source-");
            (is_unambiguous || LANGUAGES.contains(&name) || iter_classes(&element).any(|class| class == "notranslate"))
                .then_some(name)
        });
        let unprefixed =
            iter_classes(&element).map(|class| class.trim_end_matches(';')).filter(|class| LANGUAGES.contains(class));
        let names = attributes.map(|attribute| &*attribute.value).chain(prefixed).chain(unprefixed);
        names.filter(|name| (1..=24).contains(&name.len())).map(str::to_ascii_lowercase).find(|name| {
            let is_valid_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c));
            is_valid_name && !NON_LANGUAGE_NAMES.contains(&name.as_str())
        })
    })
}

/// Returns the TeX source of a `<math>` element from its `alttext` or annotation.
pub(super) fn extract_tex_source(node: &NodeRef) -> Option<String> {
    let find_annotation = || {
        let parts = node.children_it(false).flat_map(|child| child.children_it(false));
        parts
            .filter(|part| part.attr("encoding").as_deref() == Some("application/x-tex"))
            .map(|part| part.text())
            .next()
    };
    node.attr("alttext").or_else(find_annotation).map(|source| truncate_to_line(&source, usize::MAX))
}
