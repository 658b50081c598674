//! Finds the lines of a log that explain a failure or summarize the run.

mod features;
mod line;
mod line_flags;

use std::ops::Range;

use thresh_document::Document;

pub use features::FEATURE_COUNT;
pub(crate) use features::Log;
pub(crate) use line::LogLine;
pub(crate) use line_flags::LineFlags;

use crate::model::Model;
use crate::selection::{ScoredSpan, normalize_probabilities};

/// The number of lines before the end of a step that are searched for its summary.
const SUMMARY_SEARCH_LINES: usize = 40;
/// The repeat count of a template at which the probability of a line is halved.
const REPEAT_DISCOUNT_SCALE: f32 = 12.0;

const MAX_WARNING_DETAIL_LINES: usize = 12;
const MAX_NONFATAL_ERRORS: usize = 5;

impl Log {
    /// Returns, for each line, its probability of explaining the failure.
    pub(crate) fn score_failure_lines(&self, model: &Model) -> Vec<ScoredSpan> {
        let mut scores = Vec::with_capacity(self.lines.len());
        self.extract_features(|features| scores.push(model.score_log_line(features)));
        let best = scores.iter().copied().fold(f32::MIN, f32::max);
        let span = |(index, score): (usize, &f32)| {
            let content_weight = if self.lines[index].has_any(LineFlags::WORDLESS) { 0.1 } else { 1.0 };
            ScoredSpan { pieces: index..index + 1, probability: (score - best).max(-30.0).exp() * content_weight }
        };
        let mut spans: Vec<ScoredSpan> = scores.iter().enumerate().map(span).collect();
        self.discount_repeats(&mut spans);
        self.propagate_within_diagnostics(&mut spans);
        normalize_probabilities(&mut spans);
        spans
    }

    /// Propagates probability to continuation lines, so that a diagnostic or a stack trace is selected in full.
    fn propagate_within_diagnostics(&self, spans: &mut [ScoredSpan]) {
        let (mut carried, mut head_indentation) = (0.0, 0);
        for (line, span) in self.lines.iter().zip(spans.iter_mut()) {
            let is_continuation = line.has_any(
                LineFlags::STACK_FRAME | LineFlags::QUOTED_SOURCE | LineFlags::COMPARISON | LineFlags::WORDLESS,
            ) || line.indentation > head_indentation;
            carried *= if is_continuation && !line.has_any(LineFlags::TEST_PASSED) { 0.75 } else { 0.4 };
            if span.probability > carried {
                (carried, head_indentation) =
                    (span.probability, if is_continuation { head_indentation } else { line.indentation });
            }
            span.probability =
                if line.has_any(LineFlags::WORDLESS) { span.probability.max(carried * 0.3) } else { carried };
            carried = carried.max(1e-20);
        }
    }

    /// Returns true if the log ends in a failure. A pipe or a script may have masked the exit code.
    pub(crate) fn ends_with_failure(&self) -> bool {
        let tail = &self.lines[self.lines.len().saturating_sub(SUMMARY_SEARCH_LINES)..];
        let has_flags = |flags: LineFlags| tail.iter().any(|line| line.has_any(flags));
        self.lines.iter().any(|line| {
            line.has_any(LineFlags::STEP_FAILED | LineFlags::FAILURE_COUNT)
                && !line.has_any(LineFlags::WARNING | LineFlags::TEST_PASSED)
        }) || (tail.iter().any(LogLine::is_failure) && !has_flags(LineFlags::TEST_COUNT))
    }

    /// Returns true if the last lines report success.
    pub(crate) fn ends_with_success(&self) -> bool {
        self.lines
            .iter()
            .rev()
            .take(SUMMARY_SEARCH_LINES / 4)
            .any(|line| line.has_any(LineFlags::PASS | LineFlags::TEST_PASSED | LineFlags::TEST_COUNT))
            && !self.ends_with_failure()
    }

    /// Returns the summary lines and, if `has_failed`, the step header and the first and last failure, in priority
    /// order.
    pub(crate) fn find_required_lines(&self, has_failed: bool) -> Vec<usize> {
        let step = self.failed_steps[self.failed_steps.len() - 1].clone();
        let tail = step.end.saturating_sub(SUMMARY_SEARCH_LINES).max(step.start)..step.end;
        let find_from_end = |range: &Range<usize>, flags: LineFlags| {
            range.clone().rev().filter(move |index| self.lines[*index].has_any(flags))
        };
        // Source that a warning quotes is meaningless without the warning.
        let ignored_flags =
            if has_failed { LineFlags::WORDLESS } else { LineFlags::WORDLESS | LineFlags::QUOTED_SOURCE };
        let mut lines: Vec<usize> =
            step.clone().rev().filter(|index| !self.lines[*index].has_any(ignored_flags)).take(1).collect();
        if has_failed {
            let mut failures = step.clone().filter(|index| {
                self.lines[*index].is_failure()
                    && !self.lines[*index].has_any(LineFlags::NONZERO_EXIT | LineFlags::TEST_COUNT)
            });
            lines.extend([failures.next(), failures.next_back()].into_iter().flatten());
            lines.extend(find_from_end(&step, LineFlags::FAILURE_COUNT).take(1));
            lines.extend(find_from_end(&tail, LineFlags::TEST_COUNT).take(1));
            lines.extend(find_from_end(&(step.start..step.start + 1), LineFlags::STEP_START));
        } else {
            lines.extend(find_from_end(&step, LineFlags::TEST_COUNT).take(5));
            lines.extend(find_from_end(&tail, LineFlags::PASS).take(1));
            lines.extend(
                tail.rev()
                    .filter(|index| !self.lines[*index].has_any(LineFlags::WORDLESS))
                    .take(3)
                    .filter(|index| !self.lines[*index].has_any(ignored_flags)),
            );
        }
        lines
    }

    /// Returns true if any line has a severity above that of a warning.
    pub(crate) fn has_severe_line(&self) -> bool {
        self.lines.iter().any(|line| line.severity_score() > 0.3)
    }

    /// Discounts the spans whose lines repeat earlier lines, then normalizes `spans`.
    fn discount_repeats(&self, spans: &mut [ScoredSpan]) {
        for span in spans.iter_mut() {
            let (duplicate_count, similar_count) = (
                self.content_recurrences[span.pieces.start].earlier_count as f32,
                self.template_recurrences[span.pieces.start].earlier_count as f32,
            );
            span.probability /=
                1.0 + (similar_count / REPEAT_DISCOUNT_SCALE).powi(2) + duplicate_count * duplicate_count * 0.25;
        }
        normalize_probabilities(spans);
    }

    /// Returns the lines of each warning, including its location and quoted source.
    pub(crate) fn iter_warning_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        self.find_warnings().map(|first: usize| {
            let is_continuation = |line: &&LogLine| {
                !line.has_any(LineFlags::BLANK | LineFlags::WARNING)
                    && (line.has_any(LineFlags::QUOTED_SOURCE | LineFlags::STACK_FRAME)
                        || line.indentation > self.lines[first].indentation)
            };
            let details =
                self.lines[first + 1..].iter().take(MAX_WARNING_DETAIL_LINES).take_while(is_continuation).count();
            first..first + 1 + details
        })
    }

    /// Returns the first errors of a run that continued, including those of shell tools, which rarely contain "error".
    pub(crate) fn find_nonfatal_errors(&self, document: &Document) -> impl Iterator<Item = usize> {
        const ERROR_PHRASES: [&str; 8] =
            ["cannot ", "can't ", "not found", "No such file", "denied", "No module named", "*** ", "Killed"];
        let has_error_phrase = |index: usize| {
            document.text(index).split_once(": ").is_some_and(|(program, message)| {
                !program.contains(' ') && ERROR_PHRASES.iter().any(|words| message.contains(words))
            })
        };
        let is_error = move |index: &usize| {
            self.lines[*index].is_failure()
                || !self.lines[*index].has_any(LineFlags::TEST_PASSED | LineFlags::WARNING) && has_error_phrase(*index)
        };
        (0..self.lines.len())
            .filter(|index| self.template_recurrences[*index].earlier_count == 0)
            .filter(is_error)
            .take(MAX_NONFATAL_ERRORS)
    }

    /// Returns the first line that marks each test as failed.
    pub(crate) fn find_failed_tests(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.find_failures().filter(|index| {
            self.lines[*index].has_any(LineFlags::FAIL_LABEL | LineFlags::FAILURE_MARKER)
                && self.content_recurrences[*index].earlier_count == 0
        })
    }

    pub(crate) fn find_warnings(&self) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).filter(|index| {
            self.lines[*index].has_any(LineFlags::WARNING)
                && !self.lines[*index].has_any(LineFlags::TEST_PASSED | LineFlags::TEST_COUNT)
        })
    }

    /// Returns the indices of the lines in failed steps that report a failure.
    pub(crate) fn find_failures(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.failed_steps.iter().cloned().flatten().filter(|index| self.lines[*index].is_failure())
    }
}
