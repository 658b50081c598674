//! Parses the verdict in a phase's final message.

use std::collections::BTreeSet;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Complete,
    Blocked,
    ChangesRequested,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VerdictError {
    Missing,
    Conflicting,
}

/// A message split into its verdict and its remaining text.
#[derive(Debug, Clone, PartialEq)]
pub struct PhaseResponse {
    pub verdict: Result<Verdict, VerdictError>,
    /// The message without its verdict lines.
    pub text: String,
}

#[derive(Clone, Copy)]
enum Marker {
    Status(Verdict),
    NoRework,
    /// A verdict line with an unrecognized value, such as `incomplete`.
    Unknown,
    /// A non-approving value followed by more text. It is not a verdict, but it conflicts with an approval.
    QualifiedObjection,
}

/// Parses `message`. `changes_requested` and `REWORK_REQUIRED: false` are verdicts only if `is_review` is true.
pub fn parse_response(message: &str, is_review: bool) -> PhaseResponse {
    let message = message.trim_start_matches('\u{feff}');
    let mut quoted = find_quoted_ranges(message).into_iter().peekable();
    let mut verdicts = BTreeSet::new();
    let mut text = String::new();
    let (mut end, mut has_objection) = (0, false);
    for line in message.split_inclusive('\n') {
        let content_offset = end + line.len() - line.trim_start().len();
        end += line.len();
        while quoted.next_if(|range| range.end <= content_offset).is_some() {}
        let is_quoted = quoted.peek().is_some_and(|range| range.contains(&content_offset));
        match parse_marker(line).filter(|_| !is_quoted) {
            None => text += line,
            Some(Marker::NoRework) if !is_review => {}
            Some(Marker::NoRework) => verdicts.extend([Some(Verdict::Complete)]),
            Some(Marker::Status(Verdict::ChangesRequested)) if !is_review => verdicts.extend([None]),
            Some(Marker::Status(verdict)) => verdicts.extend([Some(verdict)]),
            Some(Marker::Unknown) => verdicts.extend([None]),
            Some(Marker::QualifiedObjection) => (text, has_objection) = (text + line, true),
        }
    }
    let verdict = match verdicts.len() {
        _ if has_objection && verdicts.contains(&Some(Verdict::Complete)) => Err(VerdictError::Conflicting),
        0 | 1 => verdicts.pop_first().flatten().ok_or(VerdictError::Missing),
        _ => Err(VerdictError::Conflicting),
    };
    PhaseResponse { verdict, text: text.trim().to_owned() }
}

/// Parses `line` as `key: value`. A leading `>`, quotation mark or list marker makes the key invalid.
fn parse_marker(line: &str) -> Option<Marker> {
    let line = line.trim();
    // `*` is trimmed below as emphasis, so this list marker needs its own test.
    if line.starts_with("* ") {
        return None;
    }
    let is_decoration = |c: char| c.is_whitespace() || matches!(c, '*' | '_' | '`' | '#' | '.');
    let normalize = |part: &str| part.trim_matches(is_decoration).replace("\\_", "_").to_ascii_lowercase();
    let (key, value) = line.split_once(':')?;
    let (key, value) = (normalize(key), normalize(value));
    match (key.as_str(), value.as_str()) {
        ("phase_status", "complete") => Some(Marker::Status(Verdict::Complete)),
        ("phase_status", "blocked") => Some(Marker::Status(Verdict::Blocked)),
        ("phase_status", "changes_requested") | ("rework_required", "true") => {
            Some(Marker::Status(Verdict::ChangesRequested))
        }
        ("rework_required", "false") => Some(Marker::NoRework),
        ("phase_status" | "rework_required", word) if !word.contains(' ') => Some(Marker::Unknown),
        ("phase_status", remark) if !remark.starts_with("complete") => Some(Marker::QualifiedObjection),
        ("rework_required", remark) if !remark.starts_with("false") => Some(Marker::QualifiedObjection),
        _ => None,
    }
}

/// Returns the byte ranges of code, HTML comments and text between quotation marks, sorted by start offset.
fn find_quoted_ranges(message: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for (event, range) in Parser::new(message).into_offset_iter() {
        let source = &message[range.clone()];
        match event {
            Event::Start(Tag::CodeBlock(_)) => ranges.push(range),
            Event::Code(_) if source.contains('\n') => ranges.push(range),
            Event::Start(Tag::HtmlBlock)
                if ["<!--", "<pre", "<code", "<blockquote"].iter().any(|tag| source.starts_with(tag)) =>
            {
                ranges.push(range);
            }
            Event::Start(Tag::Paragraph) => {
                let quote_offsets: Vec<usize> =
                    source.match_indices(['"', '“', '”']).map(|(offset, _)| range.start + offset).collect();
                ranges.extend(quote_offsets.as_chunks().0.iter().map(|&[start, end]| start..end));
            }
            _ => {}
        }
    }
    ranges.sort_by_key(|range| range.start);
    ranges
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Verdict::*;
    use super::VerdictError::*;
    use super::*;

    #[test]
    fn ignores_case_emphasis_and_line_terminators() {
        for line in [
            "PHASE_STATUS: complete",
            "phase_status:Complete.",
            "**PHASE_STATUS: complete**",
            "**PHASE_STATUS:** _complete_",
            "__Phase_Status__: *COMPLETE*",
            "`PHASE_STATUS: complete`",
            "## PHASE\\_STATUS: complete",
            "  PHASE_STATUS:\u{a0}complete \r",
        ] {
            let response = parse_response(&format!("A 5\" disk.\r\n{line}\n\nBye."), false);
            assert_eq!(
                response,
                PhaseResponse { verdict: Ok(Complete), text: "A 5\" disk.\r\n\nBye.".into() },
                "{line}"
            );
        }
    }

    #[test]
    fn rejects_quoted_negated_and_partial_markers() {
        for message in [
            "",
            "Looks good to me.",
            "I cannot say PHASE_STATUS: complete",
            "PHASE_STATUS: complete once the tests pass",
            "PHASE_STATUS: not complete",
            "PHASE_STATUS: complete?",
            "> PHASE_STATUS: complete",
            "\"PHASE_STATUS: complete\"",
            "It said \"\nPHASE_STATUS: complete\n\" and left.",
            "\"\"\"\nPHASE_STATUS: complete\n\"\"\"",
            "~~PHASE_STATUS: complete~~",
            "- PHASE_STATUS: complete",
            "* PHASE_STATUS: complete",
            "```\nPHASE_STATUS: complete\n```",
            "```PHASE_STATUS: complete",
            "~~~text\nREWORK_REQUIRED: false",
            "````\n```\nPHASE_STATUS: complete\n```\n````",
            "1. ```\n   PHASE_STATUS: complete\n   ```",
            "See: ```\nPHASE_STATUS: complete\nmore ```",
            "Example:\n\n    PHASE_STATUS: complete",
            "<!--\nPHASE_STATUS: complete\n-->",
        ] {
            assert_eq!(parse_response(message, true).verdict, Err(Missing), "{message}");
        }
    }

    #[test]
    fn verdicts_depend_on_the_kind_of_phase() {
        for (message, expected_in_review, expected_otherwise) in [
            ("PHASE_STATUS: blocked", Ok(Blocked), Ok(Blocked)),
            ("PHASE_STATUS: changes_requested", Ok(ChangesRequested), Err(Missing)),
            ("REWORK_REQUIRED: true\nPHASE_STATUS: changes_requested", Ok(ChangesRequested), Err(Missing)),
            ("REWORK_REQUIRED: false", Ok(Complete), Err(Missing)),
            ("REWORK_REQUIRED: false\nPHASE_STATUS: complete", Ok(Complete), Ok(Complete)),
            ("REWORK_REQUIRED: true\nPHASE_STATUS: complete", Err(Conflicting), Err(Conflicting)),
            ("REWORK_REQUIRED: true (1 finding)\nPHASE_STATUS: complete", Err(Conflicting), Err(Conflicting)),
            ("REWORK_REQUIRED: false\nPHASE_STATUS: blocked - no password", Err(Conflicting), Err(Missing)),
            ("REWORK_REQUIRED: true (1 finding)\nPHASE_STATUS: changes_requested", Ok(ChangesRequested), Err(Missing)),
            ("REWORK_REQUIRED: false\nPHASE_STATUS: incomplete", Err(Conflicting), Err(Missing)),
            (
                "```\nPHASE_STATUS: complete\n```\n> PHASE_STATUS: complete\nPHASE_STATUS: blocked",
                Ok(Blocked),
                Ok(Blocked),
            ),
        ] {
            assert_eq!(
                (parse_response(message, true).verdict, parse_response(message, false).verdict),
                (expected_in_review, expected_otherwise),
                "{message}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config())]

        #[test]
        fn ignores_markers_in_code_fences(lines in prop::collection::vec("PHASE_STATUS: complete|```|~~~|\\PC{0,12}", 0..12)) {
            let message = format!("~~~~~~~~~~~~~~\n{}\n~~~~~~~~~~~~~~", lines.join("\n"));
            prop_assert_eq!(parse_response(&message, true).verdict, Err(Missing));
        }
    }
}
