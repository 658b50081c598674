//! Searches the folded calls of a branch for `expand` with the id `f-all`.

use std::collections::BTreeMap;
use std::io::Cursor;

use anyhow::Result;
use thresh_host::expand::FoldedHistory;
use thresh_host::{Session, ToolReply};
use thresh_output::{ExpandRequest, Origin, Position, Request, compile_pattern, curate};
use thresh_session::folded_block::INDEX_ID;
use thresh_text::format::pluralize;

use crate::expand::ExpandArguments;

const MAX_LISTED_CALL_COUNT: usize = 20;
const MAX_LINE_COUNT_PER_CALL: usize = 8;
/// A longer line is searched in parts of this size.
const MAX_LINE_BYTES: usize = 300;
const MIN_WORD_BYTES: usize = 3;
/// Words are compared by this many leading characters.
const STEM_CHARS: usize = 6;

/// Returns `None` unless `arguments` ask for a search of all folded calls.
pub fn search_folded_calls(
    session: &Session,
    arguments: &ExpandArguments,
    read_history: impl FnOnce() -> Result<FoldedHistory>,
) -> Result<Option<ToolReply>> {
    let ExpandArguments { id, lines, pattern, intent } = arguments;
    let (query, is_pattern) =
        match ExpandRequest::new(lines.as_deref(), pattern.as_deref(), intent.as_deref(), Position::START) {
            ExpandRequest::Pattern(pattern, _) if id.contains(INDEX_ID) => (pattern, true),
            ExpandRequest::Intent(intent) if id.contains(INDEX_ID) => (intent, false),
            _ => return Ok(None),
        };
    let FoldedHistory { calls, omitted_count } = read_history()?;
    let call_lines: Vec<Vec<&str>> =
        calls.iter().map(|(_, text)| text.lines().flat_map(split_line).collect()).collect();
    let matches =
        if is_pattern { match_pattern(&call_lines, query)? } else { match_intent(&call_lines, query, session)? };
    let mut text = String::new();
    for (call_index, lines) in matches.iter().take(MAX_LISTED_CALL_COUNT) {
        text += &format!("### {}\n", calls[*call_index].0.trim_end());
        lines.iter().take(MAX_LINE_COUNT_PER_CALL).for_each(|line| text += &format!("{line}\n"));
        if lines.len() > MAX_LINE_COUNT_PER_CALL {
            text += "@@ (more in this call)\n";
        }
    }
    text += &format!("[matches in {} of {}", matches.len(), pluralize(calls.len() as u64, "folded call"));
    if matches.len() > MAX_LISTED_CALL_COUNT {
        text += &format!("; the newest {MAX_LISTED_CALL_COUNT} are shown");
    }
    if omitted_count > 0 {
        text += &format!("; {omitted_count} older ones were not searched");
    }
    text += if matches.is_empty() { "; id=f-all alone lists all calls]" } else { "; expand an id for the whole call]" };
    Ok(Some(ToolReply::text(text)))
}

/// The matching lines, keyed by call index.
type Matches<'a> = BTreeMap<usize, Vec<&'a str>>;

fn match_pattern<'a>(call_lines: &[Vec<&'a str>], pattern: &str) -> Result<Matches<'a>> {
    let regex = compile_pattern(pattern)?;
    let filter_lines =
        |lines: &Vec<&'a str>| lines.iter().copied().filter(|line| regex.is_match(line)).collect::<Vec<_>>();
    Ok(call_lines.iter().map(filter_lines).enumerate().filter(|(_, lines)| !lines.is_empty()).collect())
}

/// Ranks the lines of all calls together.
fn match_intent<'a>(call_lines: &[Vec<&'a str>], intent: &str, session: &Session) -> Result<Matches<'a>> {
    let indexed_lines: Vec<(usize, &str)> = (call_lines.iter().enumerate())
        .flat_map(|(call_index, lines)| lines.iter().chain(&[""]).map(move |line| (call_index, *line)))
        .collect();
    let text = indexed_lines.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n");
    let request = Request { intent, origin: Origin::File, force_selection: true, ..Request::default() };
    let curation = curate(&mut Cursor::new(text), &request, session.size_limits())?;
    let mut matches = Matches::new();
    for line_number in curation.excerpt().into_iter().flat_map(|excerpt| excerpt.shown_ranges()).cloned().flatten() {
        if let Some((call_index, line)) =
            indexed_lines.get(line_number as usize - 1).filter(|(_, line)| !line.is_empty())
        {
            matches.entry(*call_index).or_default().push(line);
        }
    }
    narrow_matches(&mut matches, intent);
    Ok(matches)
}

/// A selection has whole passages and their neighbors, which cross the boundaries of calls. Drops the calls that share
/// few words with `intent`, and starts each long match near its best line.
fn narrow_matches(matches: &mut Matches, intent: &str) {
    let words = intent.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= MIN_WORD_BYTES);
    let stems: Vec<String> = words.map(|word| word.to_lowercase().chars().take(STEM_CHARS).collect()).collect();
    let score_line = |line: &str| {
        let lowercase_line = line.to_lowercase();
        stems.iter().filter(|stem| lowercase_line.contains(*stem)).map(String::len).sum::<usize>()
    };
    let max_score = matches.values().flatten().map(|line| score_line(line)).max().unwrap_or(0);
    matches.retain(|_, lines| {
        let scores = lines.iter().map(|line| score_line(line)).enumerate();
        let (best_index, score) = scores.rev().max_by_key(|(_, score)| *score).unwrap_or_default();
        lines.drain(..best_index.saturating_sub(2).min(lines.len().saturating_sub(MAX_LINE_COUNT_PER_CALL)));
        2 * score >= max_score
    });
}

/// Splits `line` into parts of at most [`MAX_LINE_BYTES`], after a space where there is one.
fn split_line(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let limit = line.floor_char_boundary(MAX_LINE_BYTES);
        let space_offset = line[..limit].rfind(' ').filter(|_| limit < line.len());
        let part;
        (part, line) = line.split_at(space_offset.map_or(limit, |offset| offset + 1));
        (!part.is_empty()).then_some(part)
    })
}
