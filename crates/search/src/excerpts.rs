//! Divides one token budget among the passages of the best files.

use anyhow::Result;
use thresh_document::words::contains_identifier;
use thresh_text::format::pluralize;

use crate::answer::{Answer, HEADER_TOKENS};
use crate::parallel::filter_map_parallel;
use crate::question::Question;
use crate::ranking::Ranking;
use crate::selection::Selection;
use crate::source_file::SourceFile;
use crate::tree::Tree;

const PAGE_TOKENS: usize = 2030;
/// The number of files that each page adds.
const FILES_PER_PAGE: usize = 11;
const LISTED_FILE_COUNT: usize = 14;
/// A grammar parses the best files up to this total size, and the rest are outlined by indentation.
const GRAMMAR_BYTES: u64 = 100_000;
const MAX_DEFINITION_TOKENS: usize = 1200;
const MIN_PREVIEW_PROBABILITY: f32 = 0.002;
/// Passages are ordered by probability over this power of their size. It is below 1, so that fragments do not win.
const SIZE_EXPONENT: f32 = 0.6;
/// A passage whose density is below this fraction of the best is left for a later page.
const MIN_RELATIVE_DENSITY: f32 = 0.002;

pub(crate) fn write_excerpts(tree: &Tree, question: &Question, ranking: &Ranking, answer: &mut Answer) -> Result<()> {
    let is_answered = ranking.has_answer || answer.page_index > 0;
    if is_answered {
        write_best_files(tree, question, ranking, answer)?;
    } else {
        answer.clauses.push(format!("Nothing matches in {}", pluralize(tree.files.len() as u64, "file")));
    }
    let absent_terms = ranking.absent_terms.iter().map(|index| &question.terms[*index]);
    let mut absent_words: Vec<&str> = absent_terms.filter(|term| term.is_specific()).map(|term| &*term.text).collect();
    absent_words.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
    if !absent_words.is_empty() {
        answer.clauses.push(format!("no file has the words: {}", absent_words[..absent_words.len().min(6)].join(", ")));
    }
    if !is_answered && !ranking.files.is_empty() {
        let paths: Vec<&str> = ranking.files.iter().take(3).map(|ranked| &*ranked.file.path).collect();
        answer.clauses.push(format!("the closest are {}", paths.join(", ")));
        answer.has_more = true;
    }
    Ok(())
}

fn write_best_files(tree: &Tree, question: &Question, ranking: &Ranking, answer: &mut Answer) -> Result<()> {
    let file_count = ranking.files.len().min(FILES_PER_PAGE * (answer.page_index + 1));
    let mut grammar_bytes = GRAMMAR_BYTES;
    let mut files = Vec::new();
    for ranked in &ranking.files[..file_count] {
        let uses_grammar = ranked.probability > 0.1 && ranked.file.byte_count <= grammar_bytes;
        grammar_bytes -= if uses_grammar { ranked.file.byte_count } else { 0 };
        files.push((ranked, uses_grammar));
    }
    let mut selections = filter_map_parallel(&files, tree.cancellation, |(): &mut (), (ranked, uses_grammar)| {
        let file = SourceFile::load(tree, ranked.file)?;
        let (parsed, is_shown) = (file.parse(*uses_grammar)?, answer.progress.mark_shown_lines(&file));
        let passages = question.scorer.score_passages(&parsed.document, &parsed.outline, parsed.content_type);
        let passages = passages.iter().map(|passage| (parsed.find_lines(&passage.pieces), passage.probability));
        let passages =
            passages.filter(|(lines, _)| is_shown.get(lines.clone()).is_some_and(|flags| flags.contains(&false)));
        Some(Selection { ranked, passages: passages.collect(), file, parsed, is_shown, blocks: Vec::new() })
    })?;
    answer.has_more = select_blocks(&mut selections, question, answer) || file_count < ranking.files.len();

    let mut listed_count = 0;
    selections.retain(|selection| !selection.blocks.is_empty());
    for selection in &mut selections {
        let blocks = selection.merge_blocks(question.is_lookup);
        answer.write_file(&selection.file, &blocks);
        listed_count += 1;
    }
    let unshown = ranking.files.iter().filter(|ranked| !answer.progress.contains_file(&ranked.file.path));
    let paths: Vec<&str> =
        unshown.map(|ranked| &*ranked.file.path).take(LISTED_FILE_COUNT.saturating_sub(listed_count)).collect();
    paths.into_iter().for_each(|path| answer.write_path(path));
    let matching_files = pluralize(ranking.matching_file_count as u64, "file");
    answer.clauses.push(format!("Excerpts of {listed_count} of {matching_files} with words of the intent"));
    Ok(())
}

/// Fills the budget: definitions of names, a preview of each new file, then whole passages. Returns true if a likely
/// passage is left.
fn select_blocks(selections: &mut [Selection], question: &Question, answer: &Answer) -> bool {
    let mut budget = PAGE_TOKENS;
    if let Some(selection) = selections.first_mut().filter(|_| question.is_lookup)
        && let Some(line) =
            selection.ranked.definition_lines.first().filter(|line| **line < selection.file.line_count())
    {
        let [whole, lines] = selection.file.find_definition(&selection.parsed, *line, MAX_DEFINITION_TOKENS);
        selection.add_block(lines, whole.clone(), &mut budget);
        // The rest of the page is for the definition's members and the name's uses, not for its neighbours.
        let has_name = |text: &str| question.iter_names().any(|name| contains_identifier(text, name));
        let Selection { passages, file, .. } = selection;
        passages.retain(|(lines, _)| whole.contains(&lines.start) || has_name(file.slice_lines(lines.clone())));
    }
    // The previews are added last, to the files that have no passage, so their tokens are reserved.
    let plan_preview = |selection: &Selection| {
        let is_new = selection.blocks.is_empty() && !answer.progress.contains_file(selection.file.path);
        let is_likely = selection.ranked.probability >= MIN_PREVIEW_PROBABILITY || answer.page_index > 0;
        let (lines, whole) = selection.find_preview().filter(|_| is_new && is_likely)?;
        Some((selection.count_new_tokens(&lines) + HEADER_TOKENS, lines, whole))
    };
    let mut previews: Vec<_> = selections.iter().map(plan_preview).collect();
    for preview in &mut previews {
        *preview = preview.take().filter(|(token_count, ..)| *token_count <= budget);
        budget -= preview.as_ref().map_or(0, |(token_count, ..)| *token_count);
    }
    let mut passages = Vec::new();
    for (index, selection) in selections.iter().enumerate() {
        for (lines, probability) in &selection.passages {
            let value = selection.ranked.probability * probability;
            let size = selection.file.slice_lines(lines.clone()).len() as f32 + 40.0;
            passages.push((value / size.powf(SIZE_EXPONENT), index, lines.clone()));
        }
    }
    passages.sort_by(|a, b| b.0.total_cmp(&a.0));
    let min_density = passages.first().map_or(0.0, |best| best.0 * MIN_RELATIVE_DENSITY);
    let mut has_more = false;
    for (rank, (density, index, whole)) in passages.into_iter().enumerate() {
        if density < min_density || budget < 2 * HEADER_TOKENS {
            has_more = true;
            break;
        }
        let selection = &mut selections[index];
        let reserved_tokens = previews[index].as_ref().map_or(0, |(token_count, ..)| *token_count);
        let mut available_tokens = budget + reserved_tokens;
        let mut lines = whole.clone();
        // One of the best passages is truncated instead of omitted.
        if rank < 2 && selection.count_new_tokens(&lines) > available_tokens {
            let start = lines.clone().find(|line| !selection.is_shown[*line]).unwrap_or(lines.start);
            lines = selection.file.truncate_lines(start..lines.end, available_tokens * 3 / 4);
        }
        has_more |= lines != whole;
        if selection.add_block(lines, whole.clone(), &mut available_tokens) {
            selection.add_enclosing_heading(&whole, &mut available_tokens);
            (budget, previews[index]) = (available_tokens, None);
        } else {
            has_more = true;
        }
    }
    for (selection, preview) in selections.iter_mut().zip(previews) {
        if let Some((mut token_count, lines, whole)) = preview {
            selection.add_block(lines, whole, &mut token_count);
        }
    }
    has_more
}
