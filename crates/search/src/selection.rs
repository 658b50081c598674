//! The lines that a page selects from one file.

use std::ops::Range;

use thresh_text::tokens::estimate_tokens;

use crate::answer::{Block, HEADER_TOKENS};
use crate::ranking::RankedFile;
use crate::source_file::{ParsedFile, SourceFile};

/// A file without a whole passage on the page shows this many lines with text.
const PREVIEW_LINES: usize = 3;
const MAX_PREVIEW_TOKENS: usize = 150;

/// A candidate file and the lines that are selected from it.
pub(crate) struct Selection<'a> {
    pub ranked: &'a RankedFile<'a>,
    pub file: SourceFile<'a>,
    pub parsed: ParsedFile,
    /// The lines and the probability of each passage that is not shown yet, best first.
    pub passages: Vec<(Range<usize>, f32)>,
    /// Set for the lines of this page and of earlier pages.
    pub is_shown: Vec<bool>,
    pub blocks: Vec<Block>,
}

impl Selection<'_> {
    /// Returns the tokens that showing `lines` adds to the page, headers included.
    pub(crate) fn count_new_tokens(&self, lines: &Range<usize>) -> usize {
        let new_lines = lines.clone().filter(|line| !self.is_shown[*line]);
        let is_adjacent = |block: &Block| block.lines.start <= lines.end + 1 && lines.start <= block.lines.end + 1;
        new_lines.map(|line| self.file.count_tokens(line..line + 1)).sum::<usize>()
            + if self.blocks.iter().any(is_adjacent) { 0 } else { HEADER_TOKENS }
            + if self.blocks.is_empty() { estimate_tokens(self.file.path) + 2 } else { 0 }
    }

    /// Selects `lines`, a part of `whole`, and deducts them from `budget`. Returns false if they exceed it or add nothing.
    pub(crate) fn add_block(&mut self, lines: Range<usize>, whole: Range<usize>, budget: &mut usize) -> bool {
        let Some(start) = lines.clone().find(|line| !self.is_shown[*line]) else { return false };
        let Some(remainder) = budget.checked_sub(self.count_new_tokens(&lines)) else { return false };
        *budget = remainder;
        self.is_shown[lines.clone()].fill(true);
        self.blocks.push(Block { lines: start..lines.end, whole: Some(whole) });
        true
    }

    /// Selects the first line of the class or function that contains `lines`.
    pub(crate) fn add_enclosing_heading(&mut self, lines: &Range<usize>, budget: &mut usize) {
        let ParsedFile { document, outline, .. } = &self.parsed;
        let piece = document.find_pieces(lines.start as u64 + 1, lines.start as u64 + 1).start;
        let sections = outline.iter_ancestors(piece).map(|index| &outline.sections[index]);
        let headings =
            sections.filter(|section| section.is_listed).map(|section| self.parsed.find_lines(&section.heading));
        let heading = { headings }.find(|heading| heading.end <= lines.start);
        if let Some(heading) = heading {
            self.add_block(heading.clone(), heading, budget);
        }
    }

    /// Returns the first lines of the best passage after its comment, and the lines of that passage.
    pub(crate) fn find_preview(&self) -> Option<(Range<usize>, Range<usize>)> {
        let (whole, _) = self.passages.first()?;
        let headings =
            self.parsed.outline.sections.iter().map(|section| self.parsed.find_lines(&section.heading).start);
        let start = headings.filter(|line| whole.contains(line)).min().unwrap_or(whole.start);
        let has_text = |line: &usize| self.file.slice_lines(*line..line + 1).contains(char::is_alphanumeric);
        let end = (start..self.file.line_count()).filter(has_text).take(PREVIEW_LINES).last()? + 1;
        let end = end.min(whole.end.max(start + PREVIEW_LINES + 2));
        let start = (0..end).rev().filter(has_text).take(PREVIEW_LINES).last()?.min(start);
        Some((self.file.truncate_lines(start..end, MAX_PREVIEW_TOKENS), whole.clone()))
            .filter(|(lines, _)| !lines.is_empty())
    }

    /// Returns the blocks in line order, joined across blank lines. If `keeps_first`, the first selected block leads.
    pub(crate) fn merge_blocks(&mut self, keeps_first: bool) -> Vec<Block> {
        let first_line = self.blocks[0].lines.start;
        self.blocks.sort_by_key(|block| block.lines.start);
        let mut merged: Vec<Block> = Vec::new();
        for Block { lines, whole } in self.blocks.drain(..) {
            let whole = whole.filter(|whole| self.is_shown[whole.clone()].contains(&false));
            let is_adjacent = |last: &&mut Block| {
                let gap = last.lines.end.min(lines.start)..lines.start;
                let starts_lead = keeps_first && lines.start == first_line && lines.start >= last.lines.end;
                !starts_lead && gap.len() <= 2 && self.file.slice_lines(gap).trim().is_empty()
            };
            match merged.last_mut().filter(is_adjacent) {
                Some(last) => {
                    (last.lines.end, last.whole) = (last.lines.end.max(lines.end), last.whole.take().or(whole));
                }
                None => merged.push(Block { lines, whole }),
            }
        }
        if let Some(index) = merged.iter().position(|block| keeps_first && block.lines.contains(&first_line)) {
            merged[..=index].rotate_right(1);
        }
        merged
    }
}
