//! Classifies one line of a log, without context.

use std::borrow::Cow;

use thresh_document::words::{Word, mix_hash, split_words};
use thresh_document::{Fragment, measure_indentation};
use thresh_text::terminal::strip_control_sequences;

use super::line_flags::{LineFlags, classify_keyword, classify_non_ascii};

#[derive(Clone, Copy, Default)]
pub(crate) struct LogLine {
    /// The properties that were detected.
    pub flags: LineFlags,
    /// Equal for lines that differ only in numbers and punctuation.
    pub template_hash: u64,
    /// Equal for lines with the same words and numbers.
    pub content_hash: u64,
    /// A hash of the leading punctuation and the first two words.
    pub prefix_hash: u64,
    pub indentation: u16,
    pub length: u16,
}

impl LogLine {
    /// Classifies `piece`, and calls `on_word` with the key of each word.
    pub(crate) fn parse(piece: Fragment, mut on_word: impl FnMut(u64)) -> LogLine {
        let mut text = Cow::Borrowed(strip_timestamp(piece.text));
        let mut flags = if piece.is_red { LineFlags::RED } else { LineFlags::empty() };
        // Some log viewers print the escape character as `^[`.
        if memchr::memchr(b'^', text.as_bytes()).is_some() && text.contains("^[[") {
            flags |= if text.contains("31m") || text.contains("91m") { LineFlags::RED } else { LineFlags::empty() };
            text = Cow::Owned(strip_control_sequences(&text.replace("^[", "\x1b")));
        }
        let body = text.trim_ascii();
        let first_punctuation = body.bytes().next().filter(u8::is_ascii_punctuation).unwrap_or(0);
        let (mut template_hash, mut content_hash, mut prefix_hash, mut count) = (0, 0, u64::from(first_punctuation), 0);
        for word in split_words(body) {
            content_hash = mix_hash(content_hash, word.key);
            if word.is_number {
                flags |= classify_number(body, word);
            } else if !is_part_of_hash(body.as_bytes(), word) {
                template_hash = mix_hash(template_hash, word.key);
                if count < 2 {
                    prefix_hash = mix_hash(prefix_hash, word.key);
                }
                on_word(word.key);
                let keyword_flags = classify_keyword(word.key);
                if !keyword_flags.is_empty() {
                    flags |= classify_word(body, word, keyword_flags, count);
                }
                count += 1;
            }
        }
        if !body.is_ascii() {
            let letters =
                body.chars().filter(|c| !c.is_ascii() && c.is_alphabetic()).fold(0, |all, c| mix_hash(all, c.into()));
            (template_hash, content_hash) = (template_hash ^ letters, content_hash ^ letters);
            flags |= classify_non_ascii(body);
        }
        flags |= classify_layout(body, content_hash == 0);
        if is_step_failure(body, flags) {
            flags |= LineFlags::STEP_FAILED;
        }
        let saturate_u16 = |number: usize| u16::try_from(number).unwrap_or(u16::MAX);
        LogLine {
            flags,
            template_hash,
            content_hash,
            prefix_hash,
            indentation: saturate_u16(measure_indentation(&text)),
            length: saturate_u16(body.len()),
        }
    }

    pub(crate) fn has_any(&self, flags: LineFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// Returns true if the line explicitly reports a failure.
    pub(crate) fn is_failure(&self) -> bool {
        self.severity_score() >= 0.9
    }

    pub(crate) fn is_failure_or_warning(&self) -> bool {
        self.is_failure() || self.has_any(LineFlags::WARNING)
    }

    /// Returns the severity that the flags indicate, from 0 to 1.
    pub(crate) fn severity_score(&self) -> f32 {
        let levels = [
            (
                LineFlags::ERROR_LABEL | LineFlags::FAIL_LABEL | LineFlags::FAILURE_MARKER | LineFlags::FAILURE_COUNT,
                1.0,
            ),
            (LineFlags::ERROR | LineFlags::FAIL | LineFlags::EXCEPTION, 0.6),
            (LineFlags::RED | LineFlags::PROBLEM_WORD, 0.4),
            (LineFlags::COMPARISON | LineFlags::LOCATION, 0.25),
            (LineFlags::NEGATION, 0.1),
        ];
        let level: f32 = levels.iter().find(|(flags, _)| self.has_any(*flags)).map_or(0.0, |(_, level)| *level);
        match self.flags {
            flags if flags.intersects(LineFlags::TEST_PASSED) => 0.0,
            flags
                if flags & (LineFlags::LOCATION | LineFlags::PROBLEM_WORD | LineFlags::WARNING)
                    == LineFlags::LOCATION | LineFlags::PROBLEM_WORD =>
            {
                level.max(0.6)
            }
            flags
                if flags.intersects(LineFlags::WARNING)
                    && !flags.intersects(LineFlags::ERROR_LABEL | LineFlags::FAILURE_COUNT) =>
            {
                level.min(0.3)
            }
            _ => level,
        }
    }
}

/// Returns `line` without the timestamp prefix of a CI service or a logger.
fn strip_timestamp(line: &str) -> &str {
    let line = line.strip_prefix('\u{feff}').unwrap_or(line);
    // `gh run view --log` puts the job and the step first.
    let columns = memchr::memchr_iter(b'\t', line.as_bytes()).nth(1).map(|tab| &line[tab + 1..]);
    [Some(line), columns].into_iter().flatten().find_map(strip_leading_timestamp).unwrap_or(line)
}

fn strip_leading_timestamp(line: &str) -> Option<&str> {
    let inner = line.strip_prefix('[').unwrap_or(line);
    let date = if inner.as_bytes().get(10) == Some(&b' ') && inner.as_bytes()[4] == b'-' { 11 } else { 0 };
    let is_timestamp_byte = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b':' | b'.' | b',' | b'+' | b'T' | b'Z');
    let length = date + inner.bytes().skip(date).take_while(is_timestamp_byte).count();
    let is_timestamp = length >= 8 && inner.as_bytes()[date..length].iter().filter(|byte| **byte == b':').count() >= 2;
    let rest = inner.get(length..).filter(|_| is_timestamp)?;
    let rest = rest.strip_prefix(']').unwrap_or(rest);
    Some(rest.strip_prefix(' ').unwrap_or(rest))
}

fn is_part_of_hash(line: &[u8], word: Word) -> bool {
    let is_digit_at = |index: usize| line.get(index).is_some_and(u8::is_ascii_digit);
    (is_digit_at(word.end) || is_digit_at(word.start.wrapping_sub(1)))
        && line[word.start..word.end].iter().all(u8::is_ascii_hexdigit)
}

/// Returns `LOCATION` for the number in `main.c:12`, `app.ts(12,3)`, `App.java:[12,3]` or `line 12`.
fn classify_number(line: &str, number: Word) -> LineFlags {
    let before = &line.as_bytes()[..number.start];
    let path = match before {
        [path @ .., b':', b'['] | [path @ .., b':' | b'('] => path,
        [.., b'l' | b'L', b'i', b'n', b'e', b' '] => return LineFlags::LOCATION,
        _ => return LineFlags::empty(),
    };
    let extension = path.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    if (1..=6).contains(&extension) && path[..path.len() - extension].ends_with(b".") {
        LineFlags::LOCATION
    } else {
        LineFlags::empty()
    }
}

/// Refines the `keyword_flags` of `word` by its context. `word_index` is the number of words before it.
fn classify_word(line: &str, word: Word, keyword_flags: LineFlags, word_index: usize) -> LineFlags {
    let (before, text, after) = (&line[..word.start], &line[word.start..word.end], &line[word.end..]);
    let is_joiner = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '/' | '-' | '.' | '\\' | '=' | '$');
    let continues_identifier = after.strip_prefix(['.', '-', '/', '_']).or(after.strip_prefix("::")).unwrap_or(after);
    let continues_identifier = continues_identifier.starts_with(|c: char| c.is_ascii_alphanumeric());
    let follows_identifier = before.ends_with(is_joiner) && !before.ends_with("..") || before.ends_with("::");
    if continues_identifier || follows_identifier {
        let names_class = !continues_identifier && matches!(text, "Error" | "Exception" | "Failure");
        return match keyword_flags {
            LineFlags::ERROR | LineFlags::FAIL if names_class && after.starts_with(": ") => {
                LineFlags::EXCEPTION | LineFlags::ERROR_LABEL
            }
            LineFlags::ERROR | LineFlags::FAIL if names_class => LineFlags::EXCEPTION,
            LineFlags::ERROR | LineFlags::FAIL => LineFlags::ERROR_IDENTIFIER,
            LineFlags::WARNING if after.starts_with(':') => LineFlags::WARNING,
            LineFlags::COMPARISON if word_index < 2 => LineFlags::COMPARISON,
            _ => LineFlags::empty(),
        };
    }
    let is_uppercase = text.len() > 1 && !text.bytes().any(|byte| byte.is_ascii_lowercase());
    match keyword_flags {
        LineFlags::ERROR | LineFlags::FAIL => match parse_adjacent_count(before, after) {
            Some(0) => LineFlags::TEST_COUNT,
            Some(_) => LineFlags::FAILURE_COUNT | LineFlags::TEST_COUNT,
            None if before.ends_with("no ") || before.ends_with("No ") || before.ends_with("without ") => {
                LineFlags::PASS
            }
            None if is_uppercase
                || word_index == 0
                || after.starts_with([':', ']', '[', '!'])
                || before.ends_with(": ")
                || before.ends_with("  ")
                || after.starts_with(" at ") =>
            {
                keyword_flags
                    | if keyword_flags == LineFlags::ERROR { LineFlags::ERROR_LABEL } else { LineFlags::FAIL_LABEL }
            }
            None => keyword_flags,
        },
        LineFlags::PASS if before == "not " => LineFlags::FAIL_LABEL,
        LineFlags::PASS if parse_adjacent_count(before, after).is_some() => LineFlags::PASS | LineFlags::TEST_COUNT,
        LineFlags::PASS if (before.is_empty() && (is_uppercase || text == "ok")) || before.ends_with("... ") => {
            LineFlags::TEST_PASSED
        }
        LineFlags::PASS if is_uppercase && text.starts_with("PASS") => LineFlags::TEST_PASSED,
        LineFlags::COUNTABLE => {
            parse_adjacent_count(before, after).map_or(LineFlags::empty(), |_| LineFlags::TEST_COUNT)
        }
        LineFlags::NONZERO_EXIT => classify_exit_status(after),
        LineFlags::PROGRESS if word_index > 1 => LineFlags::empty(),
        _ => keyword_flags,
    }
}

/// Returns the count in `3 failed`, `3 tests failed` or `Failures: 3`.
fn parse_adjacent_count(before: &str, after: &str) -> Option<u32> {
    let labelled = after.strip_prefix([':', '=']).and_then(|rest| rest.trim_start().split([' ', ',', ';', ')']).next());
    let mut preceding_words = before.strip_suffix(' ').unwrap_or("").rsplit([' ', '(']);
    let leading = preceding_words.find(|word| !matches!(*word, "test" | "tests" | "unexpected"));
    labelled.and_then(|count| count.parse().ok()).or(leading.filter(|_| !after.starts_with(':'))?.parse().ok())
}

/// Parses the text after `exit` or `exited`: ` with 1.`, ` code: 0`, ` status 2`.
fn classify_exit_status(after: &str) -> LineFlags {
    let mut rest = after.split([' ', ':', '.', ')', ',', '\'', '"']).filter(|word| !word.is_empty());
    match rest.find(|word| !matches!(*word, "with" | "code" | "status" | "value" | "error")).map(str::parse::<i64>) {
        Some(Ok(0)) => LineFlags::ZERO_EXIT,
        Some(Ok(_)) if !after.trim().starts_with(|c: char| c.is_ascii_digit()) => LineFlags::NONZERO_EXIT,
        _ => LineFlags::empty(),
    }
}

/// Returns true for the last line of a failed step in Travis, GitHub Actions, Azure Pipelines, GitLab, Jenkins,
/// CircleCI or AppVeyor.
fn is_step_failure(line: &str, flags: LineFlags) -> bool {
    const PREFIXES: [&str; 5] =
        ["##[error]", "ERROR: Job failed", "Build step '", "Exited with code", "Command exited with"];
    flags.intersects(LineFlags::NONZERO_EXIT | LineFlags::ERROR | LineFlags::FAIL)
        && (PREFIXES.iter().any(|prefix| line.starts_with(prefix))
            || (flags.intersects(LineFlags::NONZERO_EXIT)
                && (line.contains("\" exited with") || line.contains("\" failed and exited"))))
}

fn classify_layout(line: &str, is_wordless: bool) -> LineFlags {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let flags = match &line.as_bytes()[digits..] {
        [] if digits == 0 => LineFlags::BLANK,
        [b')', ..] | [b'.', b' ', ..] if digits > 0 => LineFlags::NUMBERED_ITEM,
        [b'|', ..] | [b' ', b'|', ..] | [b'^' | b'~', ..] | [b'-', b'-', b'>', ..] => LineFlags::QUOTED_SOURCE,
        _ if digits > 0 => LineFlags::empty(),
        [b'$', b' ', ..] => LineFlags::STEP_START,
        [b'#', b'#', b'[', b'g', ..] if line.starts_with("##[group]Run ") => LineFlags::STEP_START,
        [b'a', b't', b' ', ..] | [b'F', b'i', b'l', b'e', b' ', b'"', ..] | [b'#', b'0'..=b'9', ..] => {
            LineFlags::STACK_FRAME
        }
        [b'f', b'r', b'o', b'm', b' ', ..] => LineFlags::STACK_FRAME,
        [b'E', b' ', b' ', ..] | [b'!', b' ', ..] | [b'[', b'-', b']', ..] => LineFlags::FAILURE_MARKER,
        [a, b, c, ..] if a == b && b == c && b"=-_*#".contains(a) => LineFlags::RULE,
        [b'+' | b'-' | b'>' | b'<' | b'*' | b'@', ..] => LineFlags::BULLET,
        _ => LineFlags::empty(),
    };
    flags | if is_wordless { LineFlags::WORDLESS } else { LineFlags::empty() }
}
