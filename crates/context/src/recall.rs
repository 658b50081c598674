//! Searches the anchors of past sessions.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use thresh_host::{Session, context};
use thresh_os::CancellationToken;
use thresh_session::log_search::{self, Header, SessionLog};
use thresh_session::outline::Anchor;
use thresh_text::format::pluralize;

const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;
const MAX_SUMMARY_CHARS: usize = 2000;
/// Applies if only one anchor is shown, so that a truncated summary can be read in full.
const MAX_SINGLE_SUMMARY_CHARS: usize = 50_000;
const MAX_THREADS: usize = 8;
/// Weight of a match in the name relative to a match in the summary.
const NAME_WEIGHT: f64 = 3.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    #[default]
    Cwd,
    All,
}

struct AnchorMatch {
    anchor: Anchor,
    timestamp: String,
    session: Header,
    /// The match score of each query word.
    word_scores: Vec<f64>,
}

/// An entry that may contain an anchor: a custom entry, or a result of the `context` tool, which pi-toolkit also
/// writes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(default)]
    timestamp: String,
    message: Option<ToolResult>,
    custom_type: Option<String>,
    data: Option<Details>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult {
    tool_name: String,
    details: Details,
}

#[derive(Deserialize)]
struct Details {
    anchor: Anchor,
}

pub(crate) fn search_anchors(
    session: &Session,
    keyword: &str,
    scope: Scope,
    limit: Option<usize>,
    cancellation: &CancellationToken,
) -> Result<String> {
    let phrase = keyword.trim().to_lowercase();
    let mut words: Vec<&str> = phrase.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words != [&phrase] && !phrase.is_empty() {
        words.push(&phrase);
    }
    let (mut matches, skipped_count) = scan_logs(session, scope, &words, cancellation);
    cancellation.check()?;
    let skipped_notice = match skipped_count {
        0 => String::new(),
        count => format!(
            "\nNot searched: {} (unreadable, malformed or over {} MiB).",
            pluralize(count as u64, "session record"),
            log_search::MAX_LINE_BYTES >> 20
        ),
    };

    // Weight each word by its inverse document frequency.
    let idf: Vec<f64> = (0..words.len())
        .map(|word| {
            (1.0 + matches.len() as f64
                / matches.iter().filter(|anchor_match| anchor_match.word_scores[word] > 0.0).count().max(1) as f64)
                .ln()
        })
        .collect();
    let score = |anchor_match: &AnchorMatch| {
        anchor_match.word_scores.iter().zip(&idf).map(|(word_score, idf)| word_score * idf).sum::<f64>()
    };
    matches.sort_by(|a, b| {
        score(b).total_cmp(&score(a)).then_with(|| (&b.timestamp, &a.session.id).cmp(&(&a.timestamp, &b.session.id)))
    });
    // A fork repeats the anchors of its parent session.
    let mut seen = HashSet::new();
    let ranked: Vec<&AnchorMatch> = matches.iter().filter(|anchor_match| seen.insert(&anchor_match.anchor)).collect();

    let scope_description = if scope == Scope::Cwd { "past sessions in this directory" } else { "all past sessions" };
    if ranked.is_empty() {
        let hint = if scope == Scope::Cwd { " Scope \"all\" also searches other directories." } else { "" };
        return Ok(format!("No anchor in {scope_description} matches.{hint}{skipped_notice}"));
    }
    let limit = limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT).min(ranked.len());
    let summary_chars = if limit == 1 { MAX_SINGLE_SUMMARY_CHARS } else { MAX_SUMMARY_CHARS };
    let mut listing: String =
        ranked[..limit].iter().map(|anchor_match| format_match(anchor_match, scope, summary_chars)).collect();
    if limit > 1
        && ranked[..limit].iter().any(|anchor_match| anchor_match.anchor.summary.chars().count() > summary_chars)
    {
        listing += "\nFor all of a truncated summary, recall its name with limit 1.";
    }
    let total = pluralize(ranked.len() as u64, "matching anchor");
    Ok(format!("{limit} of {total} in {scope_description}, best first:{listing}{skipped_notice}"))
}

fn format_match(
    AnchorMatch { anchor, timestamp, session, .. }: &AnchorMatch,
    scope: Scope,
    summary_chars: usize,
) -> String {
    let day = timestamp.split('T').next().unwrap_or_default();
    let directory = if scope == Scope::All { format!(", {}", session.cwd.display()) } else { String::new() };
    format!(
        "\n- {} ({day}{directory}, session {}): {}",
        anchor.name,
        session.id,
        thresh_text::truncate_to_line(&anchor.summary, summary_chars)
    )
}

fn list_past_logs(session: &Session) -> Vec<PathBuf> {
    let default_directory = session.agent_dir.join("sessions");
    let custom_directory = session
        .file
        .as_ref()
        .and_then(|file| file.parent())
        .filter(|directory| !directory.starts_with(&default_directory));
    let logs = [default_directory.as_path()].into_iter().chain(custom_directory).flat_map(log_search::list_logs);
    logs.filter(|path| Some(path) != session.file.as_ref()).collect()
}

/// Returns the matching anchors, and the number of lines and files that could not be searched.
fn scan_logs(
    session: &Session,
    scope: Scope,
    words: &[&str],
    cancellation: &CancellationToken,
) -> (Vec<AnchorMatch>, usize) {
    let logs = list_past_logs(session);
    let next_index = AtomicUsize::new(0);
    let skipped_count = AtomicUsize::new(0);
    let record_skipped = |count| _ = skipped_count.fetch_add(count, Ordering::Relaxed);
    let anchor_finder = Finder::new(r#""anchor":"#);
    let run_worker = || {
        let (mut matches, mut buffer) = (vec![], vec![]);
        while let Some(path) =
            logs.get(next_index.fetch_add(1, Ordering::Relaxed)).filter(|_| !cancellation.is_cancelled())
        {
            let log = File::open(path).inspect_err(|_| record_skipped(1)).ok().and_then(SessionLog::new);
            let Some(log) = log.filter(|log| scope == Scope::All || log.header.cwd == session.cwd) else { continue };
            let header = log.header.clone();
            let outcome = log.search(&anchor_finder, &mut buffer, |line| match serde_json::from_slice(line) {
                Ok(entry) => matches.extend(match_anchor(entry, &header, words)),
                Err(_) => record_skipped(usize::from(serde_json::from_slice::<IgnoredAny>(line).is_err())),
            });
            record_skipped(outcome.unwrap_or(1));
        }
        matches
    };
    let thread_count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let matches = std::thread::scope(|scope| {
        let workers: Vec<_> = (1..thread_count).map(|_| scope.spawn(run_worker)).collect();
        run_worker()
            .into_iter()
            .chain(workers.into_iter().flat_map(|worker| worker.join().unwrap_or_default()))
            .collect()
    });
    (matches, skipped_count.into_inner())
}

fn match_anchor(entry: Entry, session: &Header, words: &[&str]) -> Option<AnchorMatch> {
    let anchor = match (entry.message, entry.custom_type.as_deref()) {
        (Some(result), _) if result.tool_name == context::TOOL => result.details.anchor,
        (None, Some(context::ANCHOR_ENTRY)) => entry.data?.anchor,
        _ => return None,
    };
    let (name, summary) = (anchor.name.to_lowercase(), anchor.summary.to_lowercase());
    let word_scores: Vec<f64> =
        words.iter().map(|word| NAME_WEIGHT * score_word(&name, word) + score_word(&summary, word)).collect();
    let is_match = words.is_empty() || word_scores.iter().any(|word_score| *word_score > 0.0);
    is_match.then(|| AnchorMatch { anchor, timestamp: entry.timestamp, session: session.clone(), word_scores })
}

/// Returns 1 if `word` is the prefix of a word in `text`, 0.25 for another substring match, and otherwise 0.
fn score_word(text: &str, word: &str) -> f64 {
    let is_word_start = |offset: usize| !text[..offset].ends_with(char::is_alphanumeric);
    text.match_indices(word).map(|(offset, _)| if is_word_start(offset) { 1.0 } else { 0.25 }).fold(0.0, f64::max)
}
