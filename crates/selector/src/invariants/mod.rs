//! The stage after ranking. It makes a selection true to its text, whatever the scores, and lists its items.

mod blobs;
mod failures;
mod outliers;
mod owners;
mod records;
mod verdict;

use thresh_document::{ContentType, TableLayout, find_titles};

use crate::item::ExcerptItem;
use crate::notes::build_notes;
use crate::ranking::Ranking;
use crate::selection::Selection;

/// Enforces the invariants on `selection`, and returns its fragments with the notes between them. With
/// `has_outline`, the notes name many more sections, so that the reader can find what the selection missed.
pub(crate) fn list_items<'a>(
    ranking: &'a Ranking,
    mut selection: Selection,
    intent: &str,
    has_outline: bool,
) -> Vec<ExcerptItem<'a>> {
    let document = &ranking.document;
    enforce_invariants(ranking, &mut selection);
    let mut notes = build_notes(ranking, &selection, has_outline).into_iter().peekable();
    let mut elider = blobs::BlobElider::new(document, intent);
    let mut items = Vec::new();
    for piece in selection.iter_pieces().map(Some).chain([None]) {
        while let Some((_, texts)) = notes.next_if(|(before, _)| piece.is_none_or(|piece| *before <= piece)) {
            items.extend(texts.into_iter().map(ExcerptItem::Note));
        }
        let Some(piece) = piece else { break };
        let (before, note, after) = elider.split_piece(piece, selection.contains(piece + 1));
        items.extend(before.map(ExcerptItem::Fragment));
        items.extend(note.map(ExcerptItem::Note));
        items.extend(after.map(ExcerptItem::Fragment));
    }
    items
}

fn enforce_invariants(ranking: &Ranking, selection: &mut Selection) {
    let Ranking { document, outline, content_type, .. } = ranking;
    if let Some(log) = &ranking.log {
        if ranking.has_failed {
            selection.exclude(failures::find_repeated_details(document, log, selection));
        } else {
            selection.include(owners::find_test_output(log, selection));
        }
        selection.include(outliers::find_outlier_lines(document, log));
        selection.include(failures::find_distinct_failures(document, log));
        selection.include(verdict::find_summaries(document, log, selection, ranking.has_failed));
    }
    selection.include(match content_type {
        ContentType::Table => [
            outliers::find_outlier_rows(document, &TableLayout::detect(document), document.len()),
            verdict::find_table_footer(document),
        ]
        .concat(),
        ContentType::Listing => verdict::find_status_lines(document),
        ContentType::Json => verdict::find_failed_events(document),
        _ => Vec::new(),
    });
    if matches!(content_type, ContentType::Json | ContentType::Config) {
        selection.include(records::find_item_identifiers(document, outline, selection));
    }
    if matches!(content_type, ContentType::Log | ContentType::Config | ContentType::Table) {
        selection.include(records::find_record_identifiers(document, selection));
    }
    if matches!(content_type, ContentType::Log | ContentType::Table | ContentType::Search) {
        selection.include(owners::find_headings(document, ranking.log.as_ref(), selection));
    }
    if *content_type == ContentType::Log {
        selection.include(outliers::find_embedded_outlier_rows(document, selection));
    }
    let ancestors = selection.iter_pieces().flat_map(|piece| outline.iter_ancestors(piece));
    selection.include(ancestors.flat_map(|section| outline.sections[section].heading.clone()).collect());
    selection.fill_small_gaps(document);
    selection.include(find_titles(document, ranking.numbering, |piece| selection.contains(piece)));
}
