//! Computes the scorer's feature vector for each line from the line and its context.

use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use thresh_document::Document;
use thresh_document::words::compute_slot;

use super::line::LogLine;
use super::line_flags::{FEATURE_FLAG_COUNT, LineFlags};

pub const FEATURE_COUNT: usize = FEATURE_FLAG_COUNT + 2 * CONTEXT_FEATURE_COUNT + 27;
const CONTEXT_FEATURE_COUNT: usize = 9;
const WORD_SLOTS: usize = 1 << 14;

/// The parsed lines of a log, and statistics over them.
pub(crate) struct Log {
    pub lines: Vec<LogLine>,
    pub template_recurrences: Vec<Recurrence>,
    pub content_recurrences: Vec<Recurrence>,
    pub prefix_recurrences: Vec<Recurrence>,
    /// The rarity of each line's words in the log, from 0 to 1.
    pub novelty: Vec<f32>,
    /// True for a line that shares a rare word, such as a test name, with another line that reports a failure.
    shares_failure_word: Vec<bool>,
    /// The severity of each line, discounted by the frequency of its template.
    pub severities: Vec<f32>,
    /// The failed steps, each up to its failure line, or the whole log if there is no such line. Never empty.
    pub failed_steps: Vec<Range<usize>>,
}

/// The first index, the rank and the size of the group of lines with the same hash.
#[derive(Clone, Copy)]
pub(crate) struct Recurrence {
    pub first: u32,
    pub earlier_count: u32,
    pub total: u32,
}

impl Log {
    pub(crate) fn parse(document: &Document) -> Log {
        let (mut word_counts, mut slots, mut ends) = (vec![0u16; WORD_SLOTS], Vec::new(), vec![0]);
        let parse_line = |index| {
            let line = LogLine::parse(document.piece(index), |key| {
                let slot = compute_slot(key, WORD_SLOTS);
                word_counts[slot] = word_counts[slot].saturating_add(1);
                slots.push(slot as u16);
            });
            ends.push(slots.len());
            line
        };
        let lines: Vec<LogLine> = document.indices().map(parse_line).collect();
        let novelty = ends.windows(2).map(|pair| {
            let rarities =
                slots[pair[0]..pair[1]].iter().map(|slot| 4.0 / (3.0 + f32::from(word_counts[*slot as usize])));
            rarities.sum::<f32>() / (pair[1] - pair[0] + 1) as f32
        });
        let iter_word_slots = |index: usize| slots[ends[index]..ends[index + 1]].iter().map(|slot| usize::from(*slot));
        let mut failure_word_counts = vec![0u16; WORD_SLOTS];
        for slot in (0..lines.len()).filter(|index| lines[*index].is_failure()).flat_map(iter_word_slots) {
            failure_word_counts[slot] = failure_word_counts[slot].saturating_add(1);
        }
        let shares_failure_word = |index: usize| {
            let own = u16::from(lines[index].is_failure());
            iter_word_slots(index)
                .any(|slot| failure_word_counts[slot] > own && word_counts[slot] / 4 < failure_word_counts[slot])
        };
        let template_recurrences = count_recurrences(&lines, |line| line.template_hash);
        let severities = lines.iter().zip(&template_recurrences).map(|(line, template_hash)| {
            line.severity_score() / (1.0 + 0.25 * approximate_ln_1p(template_hash.total as usize - 1))
        });
        Log {
            novelty: novelty.collect(),
            shares_failure_word: (0..lines.len()).map(shares_failure_word).collect(),
            severities: severities.collect(),
            content_recurrences: count_recurrences(&lines, |line| line.content_hash),
            prefix_recurrences: count_recurrences(&lines, |line| line.prefix_hash),
            failed_steps: find_failed_steps(&lines),
            template_recurrences,
            lines,
        }
    }

    /// Calls `on_line` with the features of each line in turn.
    pub(crate) fn extract_features(&self, mut on_line: impl FnMut(&[f32; FEATURE_COUNT])) {
        let lines = &self.lines;
        let mut following_context = vec![[0.0; CONTEXT_FEATURE_COUNT]; lines.len()];
        for index in (1..lines.len()).rev() {
            following_context[index - 1] = self.update_context(following_context[index], index);
        }
        let passed = mark_passed_steps(lines);
        let mut steps = self.failed_steps.iter().map(|step| {
            let reports = step.clone().filter(|index| !lines[*index].has_any(LineFlags::NONZERO_EXIT));
            let max_severity = reports.clone().map(|index| self.severities[index]).fold(0.0, f32::max);
            (step.clone(), max_severity, reports.filter(|index| lines[*index].is_failure()).count())
        });
        let (mut failing, mut max_severity, mut failure_count) = (0..0, 0.0, 0);
        let mut preceding_context = [0.0; CONTEXT_FEATURE_COUNT];
        let mut enclosing: Vec<(u16, f32)> = Vec::new();
        let (mut paragraph, mut seen_failure_count, mut since_failure) = (0.0f32, 0, 1000);
        for (index, line) in lines.iter().enumerate() {
            if index == failing.end
                && let Some(next) = steps.next()
            {
                ((failing, max_severity, failure_count), seen_failure_count) = (next, 0);
            }
            let severity = self.severities[index];
            let mut inherited = 0.0;
            if line.has_any(LineFlags::BLANK | LineFlags::STEP_START) {
                paragraph = 0.0;
            }
            if !line.has_any(LineFlags::BLANK) {
                while enclosing.pop_if(|(indentation, _)| *indentation >= line.indentation).is_some() {}
                inherited = enclosing.last().map_or(0.0, |(_, severity)| *severity);
                enclosing.push((line.indentation, severity.max(0.8 * inherited)));
            }
            let inside = failing.contains(&index);
            let to_end = failing.end.saturating_sub(index + 1);
            let to_float = |condition: bool| f32::from(u8::from(condition));
            let if_inside = |value: f32| to_float(inside) * value;
            let own = [
                severity,
                inherited,
                paragraph,
                self.novelty[index],
                approximate_ln_1p(line.length.into()) / 5.0,
                to_float(line.indentation > 0),
                approximate_ln_1p(self.template_recurrences[index].total as usize - 1) / 4.0,
                approximate_ln_1p(self.template_recurrences[index].earlier_count as usize) / 4.0,
                approximate_ln_1p(self.prefix_recurrences[index].total as usize - 1) / 4.0,
                approximate_ln_1p(self.prefix_recurrences[index].earlier_count as usize) / 4.0,
                to_float(self.content_recurrences[index].total > 1),
                to_float(inside),
                to_float(index >= failing.end),
                to_float(passed[index]),
                to_float(index < failing.end) * 4.0 / (4 + to_end) as f32,
                to_float(index < failing.end) * 30.0 / (30 + to_end) as f32,
                approximate_ln_1p(to_end) / 6.0,
                if_inside(5.0 / (5 + index.saturating_sub(failing.start)) as f32),
                if_inside(approximate_ln_1p(failing.len()) / 6.0),
                20.0 / (20 + lines.len() - index) as f32,
                if_inside(max_severity),
                if_inside(approximate_ln_1p(failure_count) / 4.0),
                if_inside(approximate_ln_1p(seen_failure_count) / 4.0),
                if_inside(to_float(seen_failure_count == failure_count)),
                approximate_ln_1p(since_failure.min(1000)) / 5.0,
                if_inside((severity / (max_severity + 0.1)).min(1.0)),
                to_float(self.shares_failure_word[index]),
            ];
            let mut features = [0.0; FEATURE_COUNT];
            let (flags, rest) = features.split_at_mut(FEATURE_FLAG_COUNT);
            flags.iter_mut().enumerate().for_each(|(bit, value)| *value = (line.flags.bits() >> bit & 1) as f32);
            rest[..CONTEXT_FEATURE_COUNT].copy_from_slice(&preceding_context);
            rest[CONTEXT_FEATURE_COUNT..2 * CONTEXT_FEATURE_COUNT].copy_from_slice(&following_context[index]);
            rest[2 * CONTEXT_FEATURE_COUNT..].copy_from_slice(&own);
            on_line(&features);
            preceding_context = self.update_context(preceding_context, index);
            paragraph = (0.97 * paragraph).max(severity);
            since_failure = if line.is_failure() { 0 } else { since_failure + 1 };
            seen_failure_count += usize::from(inside && line.is_failure() && !line.has_any(LineFlags::NONZERO_EXIT));
        }
    }

    /// Updates the context features `previous` with line `index`: the maximum severity at three decay rates, and moving
    /// averages.
    fn update_context(&self, previous: [f32; CONTEXT_FEATURE_COUNT], index: usize) -> [f32; CONTEXT_FEATURE_COUNT] {
        let (line, severity) = (&self.lines[index], self.severities[index]);
        if line.has_any(LineFlags::BLANK) {
            return previous;
        }
        let decay_max = |feature: usize, rate: f32| (previous[feature] * rate).max(severity);
        let mean = |feature: usize, value: f32| 0.8 * previous[feature] + 0.2 * value;
        let flag_to_float = |flags: LineFlags| f32::from(u8::from(line.has_any(flags)));
        let context = [
            decay_max(0, 0.6),
            decay_max(1, 0.88),
            decay_max(2, 0.97),
            mean(3, severity),
            mean(4, self.novelty[index]),
            mean(5, flag_to_float(LineFlags::TEST_PASSED | LineFlags::PASS | LineFlags::PROGRESS)),
            mean(
                6,
                flag_to_float(
                    LineFlags::LOCATION | LineFlags::STACK_FRAME | LineFlags::QUOTED_SOURCE | LineFlags::COMPARISON,
                ),
            ),
            mean(7, flag_to_float(LineFlags::WARNING)),
            mean(8, f32::from(u8::from(self.shares_failure_word[index]))),
        ];
        // Flushes small values to 0, because arithmetic on subnormal numbers is very slow.
        context.map(|value| if value < 1e-4 { 0.0 } else { value })
    }
}

/// Approximates ln(1 + `count`) from the bits of its floating-point representation.
fn approximate_ln_1p(count: usize) -> f32 {
    (((count + 1) as f32).to_bits() - 1f32.to_bits()) as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)
}

fn find_failed_steps(lines: &[LogLine]) -> Vec<Range<usize>> {
    let (mut steps, mut start) = (Vec::<Range<usize>>::new(), 0);
    for (index, line) in lines.iter().enumerate() {
        if line.has_any(LineFlags::STEP_FAILED) {
            steps.pop_if(|step| step.start == start);
            steps.push(start..index + 1);
        } else if line.has_any(LineFlags::STEP_START) && line.indentation == 0 {
            start = index;
        }
    }
    if steps.is_empty() {
        steps.push(0..lines.len());
    }
    steps
}

/// Returns, for each line, whether the next exit status in the log is zero.
fn mark_passed_steps(lines: &[LogLine]) -> Vec<bool> {
    let mut passed = vec![false; lines.len()];
    let mut has_passed = false;
    for (line, passed) in lines.iter().zip(&mut passed).rev() {
        has_passed = line.has_any(LineFlags::ZERO_EXIT)
            || (has_passed && !line.has_any(LineFlags::NONZERO_EXIT | LineFlags::STEP_FAILED));
        *passed = has_passed;
    }
    passed
}

fn count_recurrences(lines: &[LogLine], key: impl Fn(&LogLine) -> u64) -> Vec<Recurrence> {
    let mut first_indices = FxHashMap::with_capacity_and_hasher(lines.len(), FxBuildHasher);
    let mut all: Vec<Recurrence> = Vec::with_capacity(lines.len());
    for (index, line) in (0..).zip(lines) {
        let first = *first_indices.entry(key(line)).or_insert(index);
        all.push(Recurrence { first, earlier_count: 0, total: 0 });
        all[index as usize].earlier_count = all[first as usize].total;
        all[first as usize].total += 1;
    }
    for index in 0..all.len() {
        all[index].total = all[all[index].first as usize].total;
    }
    all
}
