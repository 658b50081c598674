//! Outline parsers that use only indentation.

use std::ops::Range;

use super::defined_name::{is_single_line_definition, parse_defined_name};
use super::section::Section;
use crate::document::{Document, measure_indentation};
use crate::words::is_identifier_character;

/// Returns the definitions of source code that has no tree-sitter grammar.
pub(super) fn parse_definitions(document: &Document) -> Vec<Section> {
    let mut min_start = 0;
    let section = |block: Range<usize>| {
        let line = strip_line_number(document, block.start);
        let name = parse_defined_name(line).or((measure_indentation(line) == 0).then(String::new))?;
        let start = find_comment_start(document, block.start, min_start);
        min_start = block.start + 1;
        Some(Section::new(start..block.end, block.start, &name))
    };
    find_blocks(document, is_single_line_definition)
        .into_iter()
        .filter(|block| !is_comment(strip_line_number(document, block.start)))
        .filter_map(section)
        .collect()
}

/// Returns the keys of YAML or XML, and the tables of TOML or INI.
pub(super) fn parse_config(document: &Document) -> Vec<Section> {
    let is_table =
        |index: &usize| document.text(*index).starts_with('[') && document.text(*index).trim_end().ends_with(']');
    let starts: Vec<usize> = document.indices().filter(is_table).chain([document.len()]).collect();
    let table = |pair: &[usize]| {
        let mut table = Section::new(pair[0]..pair[1], pair[0], document.text(pair[0]));
        // In an array of tables, the first key identifies the table.
        if table.name.starts_with("[[") && pair[0] + 1 < pair[1] {
            table.heading.end += 1;
            table.name =
                document.text(pair[0] + 1).rsplit('=').next().unwrap_or_default().trim().trim_matches('"').to_owned();
        }
        table
    };
    let tables = starts.windows(2).map(table);
    let keys = find_blocks(document, |_| false).into_iter().map(|block| {
        let line = document.text(block.start);
        let name = if measure_indentation(line) <= 2 { line.trim_end().strip_suffix(':').unwrap_or("") } else { "" };
        Section::new(block.clone(), block.start, name)
    });
    tables.chain(keys).collect()
}

/// Returns the range of each line that precedes more deeply indented lines, including those and the closing line.
/// A line for which `is_block` is true needs no such lines.
fn find_blocks(document: &Document, is_block: fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    let (mut end, mut heredoc_end) = (0, 0);
    for index in document
        .indices()
        .filter(|index| !strip_line_number(document, *index).trim().is_empty())
        .chain([document.len()])
    {
        let line = if index < document.len() { strip_line_number(document, index) } else { "" };
        let body = line.trim();
        // YAML allows list items at the indentation of their key.
        let depth = 2 * measure_indentation(line) + usize::from(body.starts_with("- "));
        let first_word = body.split([' ', '.', ';', ')']).next().unwrap_or_default();
        let precedes_body = || index + 1 < document.len() && strip_line_number(document, index + 1).trim() == "{";
        let is_continuation = body.starts_with('{')
            || (body.starts_with(')') && (body.ends_with(['{', ':', '=']) || precedes_body()))
            || ["):", ") :", ") ="].iter().any(|start| body.starts_with(start))
            || matches!(body, "where" | "private" | "protected")
            || matches!(first_word, "rescue" | "ensure");
        let is_closing = body.starts_with(['}', ')', ']'])
            || body.starts_with("</")
            || matches!(body, "fi" | "done" | "esac")
            || (first_word == "end" && !body.contains('='));
        let is_line_remainder = index < document.len() && document.piece(index).position.byte > 0;
        if index < heredoc_end {
            end = index + 1;
            continue;
        }
        heredoc_end = find_heredoc_end(document, index, line).unwrap_or(0);
        if is_line_remainder
            || is_conditional_directive(body)
            || (body.starts_with('#') && depth == 0 && open.len() > 1)
        {
            continue;
        }
        while let Some((start, level)) =
            open.pop_if(|(_, level)| *level > depth || (*level == depth && !is_continuation))
        {
            let end = if is_closing && level == depth { index + 1 } else { end };
            if end > start + 1 || is_block(strip_line_number(document, start)) {
                blocks.push(start..end);
            }
        }
        if !is_closing && !is_continuation {
            open.push((index, depth));
        }
        end = index + 1;
    }
    blocks.sort_by_key(|block| block.start);
    blocks
}

/// Returns the end index of the here-document that `line` opens. Its lines may be unindented.
fn find_heredoc_end(document: &Document, index: usize, line: &str) -> Option<usize> {
    const MAX_HEREDOC_LINES: usize = 500;
    let after = line.split_once("<<")?.1.trim_start_matches(['<', '-', '~', ' ', '\'', '"']);
    let delimiter = after
        .split(|c| !is_identifier_character(c))
        .next()
        .filter(|delimiter| delimiter.starts_with(char::is_uppercase))?;
    (index + 1..document.len())
        .take(MAX_HEREDOC_LINES)
        .find(|index| strip_line_number(document, *index).trim().trim_end_matches(';') == delimiter)
        .map(|last| last + 1)
}

/// Returns piece `index` without the line number prefix of `cat -n` or `nl`.
pub(super) fn strip_line_number(document: &Document, index: usize) -> &str {
    let line = document.text(index);
    let numbered =
        line.split_at_checked(7).filter(|(number, _)| number.ends_with('\t') && number.trim().parse::<u32>().is_ok());
    numbered.map_or(line, |(_, code)| code)
}

/// Such a directive is often indented independently of the code around it.
fn is_conditional_directive(line: &str) -> bool {
    let first_word = line.split(' ').next().unwrap_or_default();
    ["#if", "#ifdef", "#ifndef", "#elif", "#else", "#endif", "#pragma"].contains(&first_word)
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    let is_directive =
        ["#if", "#e", "#include", "#define", "#undef", "#pragma", "#!"].iter().any(|start| line.starts_with(start));
    let is_attribute = line
        .strip_prefix('[')
        .is_some_and(|rest| rest.starts_with(char::is_uppercase) && rest.trim_end().ends_with(']'));
    !is_directive && ["//", "/*", "*", "#", "--", ";;", "%", "@", "(*"].iter().any(|start| line.starts_with(start))
        || is_attribute
}

/// Returns the start index of the comments and attributes of the definition at `first`. It is at least `min_start`.
pub(super) fn find_comment_start(document: &Document, first: usize, min_start: usize) -> usize {
    const MAX_COMMENT_LINES: usize = 200;
    let line = |index: usize| strip_line_number(document, index).trim();
    let mut start = first;
    // Some styles leave a blank line between a block comment and what it describes.
    if start >= min_start + 2 && line(start - 1).is_empty() && line(start - 2).ends_with("*/") {
        start -= 1;
    }
    while start > min_start {
        let search_start = start.saturating_sub(MAX_COMMENT_LINES).max(min_start);
        let comment_start = line(start - 1)
            .ends_with("*/")
            .then(|| (search_start..start).rev().find(|index| line(*index).contains("/*")))
            .flatten();
        match comment_start {
            Some(comment_start) if line(comment_start).starts_with("/*") => start = comment_start,
            None if is_comment(line(start - 1)) => start -= 1,
            _ => break,
        }
    }
    start
}
