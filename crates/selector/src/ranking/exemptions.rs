//! The texts that are never cut, whatever the scores.

use thresh_document::{ContentType, LineNumbering, Origin};

use crate::constraints::parse_line_references;
use crate::hints::OutputKind;
use crate::intent::{Cue, Role};
use crate::query::{Baseline, Query, SkipReason};

/// Search hits and listings up to this size are returned in full, because an omitted hit is a missed call site.
const MAX_SKIPPED_LISTING_TOKENS: usize = 4000;
/// The output of a successful script up to this size is returned in full, because its author chose each line.
const MAX_SKIPPED_SCRIPT_TOKENS: usize = 1200;

pub(crate) fn find_skip_reason(
    content_type: ContentType,
    query: &Query,
    baseline: &Baseline,
    has_failed: bool,
) -> Option<SkipReason> {
    let is_within = |tokens| !baseline.is_truncated && baseline.token_count <= tokens;
    let is_redrawn =
        query.origin == Origin::Command && baseline.total_line_count == 1 && baseline.has_inner_carriage_return;
    let (hints, intent) = (&query.hints, &query.intent);
    let has_unknown_positions = hints.numbering == LineNumbering::OutputLines && content_type != ContentType::Log;
    Some(match &hints.output_kind {
        // A truncated line with CRs is a progress bar, unless the command prints a file.
        output_kind if is_redrawn && (!baseline.is_truncated || matches!(output_kind, OutputKind::File(_))) => {
            SkipReason::OnlyCarriageReturns
        }
        _ if matches!(content_type, ContentType::Search | ContentType::Listing)
            && is_within(MAX_SKIPPED_LISTING_TOKENS) =>
        {
            SkipReason::Listing
        }
        OutputKind::Mixed => SkipReason::Mixed,
        _ if has_unknown_positions && !parse_line_references(query.intent_text).is_empty() => {
            SkipReason::UnknownFilePosition
        }
        // The command failed, so its error message is mixed with the source.
        OutputKind::File(path)
            if content_type == ContentType::Log
                && matches!(ContentType::from_path(path), Some(ContentType::Source(_))) =>
        {
            SkipReason::Mixed
        }
        _ if hints.is_script && !has_failed && is_within(MAX_SKIPPED_SCRIPT_TOKENS) => SkipReason::InsufficientSavings,
        // Words cannot find the rows that are largest or are not so, and a table has its own words for a failure.
        _ if !baseline.is_truncated
            && !has_failed
            && match content_type {
                ContentType::Table => {
                    [Cue::Aggregate, Cue::Negation, Cue::Failure].iter().any(|cue| intent.has_cue(*cue))
                }
                ContentType::Log => intent.has_cue(Cue::Aggregate),
                _ => content_type.is_data() && intent.has_cue(Cue::Failure) && !intent.has_subject(),
            } =>
        {
            SkipReason::RequiresAllRows
        }
        // A diff is usually read in full, and the few words of a plan match most diffs by accident.
        _ if content_type == ContentType::Diff
            && !(baseline.is_truncated || intent.is_question() || intent.has_cue(Cue::Detail))
            && intent.terms.iter().all(|term| !term.is_literal)
            && intent.build_term_mask(|term| term.role == Role::Subject).count_ones() <= 2 =>
        {
            SkipReason::RequiresFullText
        }
        _ => return None,
    })
}
