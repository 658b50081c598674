//! Loads only the relevant regions of an input that is too large to rank line by line.
//!
//! The first pass records the positions of failures and query terms. The second loads windows around those
//! positions, and the head and the tail.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read, Seek};

use rustc_hash::FxHashMap;
use thresh_document::{Document, Position, ReadOptions, Reader, Source, Window, split_fragment};

use crate::intent::{Intent, Matcher, TermMatches};
use crate::log::{LineFlags, LogLine};
use crate::query::Query;

const MAX_UNFILTERED_BYTES: u64 = 4 << 20;
const MAX_UNFILTERED_LINES: u64 = 100_000;
const MAX_CATEGORIES: usize = 256;
/// For each category, this many positions are kept from the start of the input, and as many from its end.
const POSITIONS_PER_END: usize = 12;
const MAX_TEMPLATES: usize = 100_000;
const LINES_BEFORE: u64 = 10;
const LINES_AFTER: u64 = 60;
const EDGE_LINES: u64 = 1000;
/// The maximum size of the window at one position.
const WINDOW_BYTES: u64 = 6000;
const EDGE_BYTES: u64 = 200_000;

/// Groups candidate lines, so that a frequent category cannot displace the only line of another.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
struct LineCategory {
    priority: u32,
    matched: TermMatches,
    flags: LineFlags,
}

/// A document that may contain only part of its input.
pub struct FilteredDocument {
    pub(crate) document: Document,
    /// The number of lines that report a failure and were not loaded.
    pub(crate) omitted_failure_count: usize,
}

impl From<Document> for FilteredDocument {
    fn from(document: Document) -> Self {
        Self { document, omitted_failure_count: 0 }
    }
}

/// Loads `source`, which has `line_count` lines. Above the size limits, only the regions relevant to `query` are loaded.
pub fn load_document(mut source: &mut dyn Source, query: &Query, line_count: u64) -> io::Result<FilteredDocument> {
    let omits_overwritten = !query.hints.is_data_file();
    let options = ReadOptions { omits_overwritten, ..ReadOptions::new(query.origin, query.hints.numbering) };
    if source.seek(io::SeekFrom::End(0))? <= MAX_UNFILTERED_BYTES && line_count <= MAX_UNFILTERED_LINES {
        return Ok(Document::load(&mut source, options)?.into());
    }
    let (windows, failure_count) = find_windows(&mut source, options, &query.intent)?;
    let document = Document::load_windows(&mut source, options, windows)?;
    let loaded_failure_count =
        document.indices().filter(|index| LogLine::parse(document.piece(*index), |_| ()).is_failure()).count();
    Ok(FilteredDocument { document, omitted_failure_count: failure_count.saturating_sub(loaded_failure_count) })
}

/// Returns the sorted windows to load, and the number of lines that report a failure.
fn find_windows(
    source: &mut (impl Read + Seek),
    options: ReadOptions,
    intent: &Intent,
) -> io::Result<(Vec<Window>, usize)> {
    let mut reader = Reader::new(source, options)?;
    let mut matcher = Matcher::new(intent);
    let mut positions: BTreeMap<LineCategory, VecDeque<[Position; 2]>> = BTreeMap::new();
    let mut occurrence_counts: FxHashMap<(u64, TermMatches), u8> = FxHashMap::default();
    // The position and input offset of each recent piece.
    let mut recent: VecDeque<(Position, u64)> = VecDeque::new();
    let (mut offset, mut failure_count) = (0, 0);
    while let Some(fragment) = reader.read_fragment()? {
        for piece in split_fragment(fragment) {
            recent.push_back((piece.position, offset));
            while recent.len() > EDGE_LINES as usize || offset - recent[0].1 > EDGE_BYTES {
                recent.pop_front();
            }
            offset += piece.text.len() as u64 + 1;
            let (line, matched) = (LogLine::parse(piece, |_| ()), matcher.match_text(piece.text));
            failure_count += usize::from(line.is_failure());
            if line.severity_score() == 0.0 && matched.any_mask() == 0 {
                continue;
            }
            if occurrence_counts.len() == MAX_TEMPLATES {
                occurrence_counts.clear();
            }
            let occurrence_count = occurrence_counts.entry((line.template_hash, matched)).or_default();
            *occurrence_count = occurrence_count.saturating_add(1);
            if *occurrence_count > 3 {
                continue;
            }
            let category = LineCategory {
                priority: matched.any_mask().count_ones() + u32::from(line.is_failure()),
                matched,
                flags: line.flags,
            };
            let category_positions = positions.entry(category).or_default();
            if category_positions.len() == 2 * POSITIONS_PER_END {
                category_positions.remove(POSITIONS_PER_END);
            }
            category_positions
                .push_back([recent[recent.len().saturating_sub(LINES_BEFORE as usize + 1)].0, piece.position]);
            if positions.len() > MAX_CATEGORIES {
                positions.pop_first();
            }
        }
    }
    let build_windows = |[before, position]: [Position; 2]| {
        [before, position].map(|start| Window {
            start,
            last_line: position.line + LINES_AFTER,
            max_bytes: WINDOW_BYTES,
        })
    };
    let mut windows: Vec<Window> = positions.into_values().flatten().flat_map(build_windows).collect();
    let first_line = options.numbering.first_line();
    windows.push(Window {
        start: Position::from_line(first_line),
        last_line: first_line - 1 + EDGE_LINES,
        max_bytes: EDGE_BYTES,
    });
    windows.extend(recent.front().map(|(start, _)| Window { start: *start, last_line: u64::MAX, max_bytes: u64::MAX }));
    windows.sort_by_key(|window| window.start);
    Ok((windows, failure_count))
}
