//! Lists every line that contains a name, or counts by file the lines that exceed the budget.

use std::cmp::Reverse;

use anyhow::Result;
use memchr::memmem::Finder;
use thresh_document::words::split_words;
use thresh_text::format::pluralize;
use thresh_text::tokens::estimate_tokens;

use crate::answer::{Answer, Block, HEADER_TOKENS};
use crate::definition::{DefinitionKind, detect_definition};
use crate::file_kind::FileKind;
use crate::parallel::filter_map_parallel;
use crate::question::Question;
use crate::source_file::SourceFile;
use crate::tree::Tree;

const LINE_BUDGET_TOKENS: usize = 3000;
const COUNT_BUDGET_TOKENS: usize = 2500;
const MAX_DEFINITION_TOKENS: usize = 400;
/// A longer line is counted but not shown.
const MAX_LINE_TOKENS: usize = 300;

/// Returns false, without writing, if the names are plain words that no file contains.
pub(crate) fn write_references(tree: &Tree, question: &Question, answer: &mut Answer) -> Result<bool> {
    let finders: Vec<Finder> = question.iter_names().map(Finder::new).collect();
    let mut files = filter_map_parallel(&tree.files, tree.cancellation, |buffer: &mut Vec<u8>, file| {
        let (lines, definition) = find_references(tree.read_file(file, buffer)?, &finders);
        let definition = definition.filter(|_| file.kind <= FileKind::Test).map(|(kind, _)| kind);
        (!lines.is_empty()).then_some((file, lines.len(), definition))
    })?;
    let names = question.iter_names().collect::<Vec<_>>().join(" or ");
    if files.is_empty() {
        let is_identifier = question.iter_names().any(|name| split_words(name).count() > 1);
        let file_count = pluralize(tree.files.len() as u64, "file");
        answer.clauses.extend(is_identifier.then(|| format!("Nothing matches in {file_count}: none contains {names}")));
        return Ok(is_identifier);
    }
    files.sort_by_key(|(file, _, definition)| (file.kind, Reverse(*definition)));
    let first_definition = files.iter().position(|(_, _, definition)| definition.is_some());
    files[..=first_definition.unwrap_or(0)].rotate_right(1);

    let (mut line_budget, mut count_budget) = (LINE_BUDGET_TOKENS, COUNT_BUDGET_TOKENS);
    let (mut omitted_count, mut unlisted_count, mut unlisted_file_count) = (0, 0, 0);
    for (index, (tree_file, line_count, _)) in files.iter().enumerate() {
        tree.cancellation.check()?;
        let header_tokens = estimate_tokens(&tree_file.path) + 2;
        let has_budget = line_budget > MAX_LINE_TOKENS + header_tokens;
        let needs_text = has_budget || answer.progress.contains_file(&tree_file.path);
        let (mut remaining_count, mut has_header) = (*line_count, false);
        if let Some(file) = needs_text.then(|| SourceFile::load(tree, tree_file)).flatten() {
            let shows_definition = index == 0 && first_definition.is_some();
            let is_shown = answer.progress.mark_shown_lines(&file);
            let (blocks, omitted_lines) = select_lines(&file, &finders, is_shown, shows_definition, &mut line_budget);
            answer.has_more |= omitted_lines.iter().any(|line| file.count_tokens(*line..line + 1) <= MAX_LINE_TOKENS);
            (remaining_count, has_header) = (omitted_lines.len(), !blocks.is_empty());
            if has_header {
                line_budget = line_budget.saturating_sub(header_tokens);
                answer.write_file(&file, &blocks);
            }
        }
        answer.has_more |= !needs_text;
        omitted_count += remaining_count;
        if remaining_count > 0 && (has_header || count_budget > 0) {
            if !has_header {
                answer.write_path(&tree_file.path);
            }
            answer.write_note(&format!("{remaining_count} not shown"));
            count_budget = count_budget.saturating_sub(header_tokens + HEADER_TOKENS);
        } else if remaining_count > 0 {
            (unlisted_count, unlisted_file_count) = (unlisted_count + remaining_count, unlisted_file_count + 1);
        }
    }
    let lines = pluralize(files.iter().map(|(_, line_count, _)| *line_count as u64).sum(), "line");
    let status = if omitted_count == 0 { "all shown".to_owned() } else { format!("{omitted_count} not shown") };
    answer.clauses.push(format!("{names}: {lines} in {}, {status}", pluralize(files.len() as u64, "file")));
    if unlisted_count > 0 {
        answer
            .clauses
            .push(format!("{unlisted_count} of those are in {}", pluralize(unlisted_file_count, "unlisted file")));
    }
    answer.clauses.push("ignored and generated files are not searched".to_owned());
    Ok(true)
}

/// Returns the blocks that fit in `budget`, and the lines with a reference that remain.
fn select_lines(
    file: &SourceFile,
    finders: &[Finder],
    mut is_shown: Vec<bool>,
    shows_definition: bool,
    budget: &mut usize,
) -> (Vec<Block>, Vec<usize>) {
    let (lines, definition) = find_references(file.text.as_bytes(), finders);
    let (mut blocks, mut omitted_lines) = (Vec::new(), Vec::new());
    if let Some((_, line)) = definition.filter(|(_, line)| shows_definition && !is_shown[*line])
        && let Some(parsed) = file.parse(true)
        && let [whole, lines] = file.find_definition(&parsed, line, MAX_DEFINITION_TOKENS)
        && !lines.is_empty()
    {
        is_shown[lines.clone()].fill(true);
        *budget = budget.saturating_sub(file.count_tokens(lines.clone()));
        blocks.push(Block { whole: Some(whole).filter(|whole| *whole != lines), lines });
    }
    for line in lines.into_iter().filter(|line| !is_shown[*line]) {
        let token_count = file.count_tokens(line..line + 1);
        if token_count > MAX_LINE_TOKENS || *budget <= MAX_LINE_TOKENS {
            omitted_lines.push(line);
            continue;
        }
        *budget = budget.saturating_sub(token_count + HEADER_TOKENS);
        match blocks.last_mut().filter(|block| block.lines.end == line) {
            Some(block) => block.lines.end += 1,
            None => blocks.push(Block { lines: line..line + 1, whole: None }),
        }
    }
    (blocks, omitted_lines)
}

/// Returns the 0-based lines on which a name is a whole identifier, and the kind and line of the best definition.
fn find_references(text: &[u8], finders: &[Finder]) -> (Vec<usize>, Option<(DefinitionKind, usize)>) {
    let is_boundary = |byte: Option<&u8>| !byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let (mut lines, mut definition) = (Vec::new(), None);
    for finder in finders {
        let (mut line, mut offset) = (0, 0);
        for start in finder.find_iter(text) {
            let end = start + finder.needle().len();
            if is_boundary(text[..start].last()) && is_boundary(text.get(end)) {
                line += memchr::memchr_iter(b'\n', &text[offset..start]).count();
                offset = start;
                lines.push(line);
                definition = definition.max(detect_definition(text, start..end).map(|kind| (kind, Reverse(line))));
            }
        }
    }
    lines.sort_unstable();
    lines.dedup();
    (lines, definition.map(|(kind, Reverse(line))| (kind, line)))
}
