//! Spans that an intent requests in addition to its best match: listed items, references, imports, an outline and line
//! numbers.

use std::collections::BTreeSet;
use std::ops::Range;

use thresh_document::words::contains_identifier;
use thresh_document::{ContentType, Document, LineRange, Origin, Outline};

use crate::definitions::{find_named_sections, strip_qualifier};
use crate::intent::{Cue, Intent, Role, Term};
use crate::query::Query;

const CONTEXT_LINES: u64 = 10;
/// The maximum number of lines that are searched for the closing parenthesis of a call or a signature.
const MAX_STATEMENT_LINES: usize = 8;

/// The parts of a text that an intent requests explicitly.
pub(crate) struct Constraints {
    pub ranges: Vec<Range<usize>>,
    /// The intent has no subject term besides those that `ranges` answer.
    pub is_complete: bool,
}

pub(crate) fn find_constraints(
    document: &Document,
    outline: &Outline,
    content_type: ContentType,
    query: &Query,
) -> Constraints {
    let intent = &query.intent;
    let is_source = matches!(content_type, ContentType::Source(_));
    let mut ranges = find_named_sections(document, outline, content_type, intent);
    let mut answered: Vec<&str> = intent.names.iter().map(String::as_str).collect();
    answered.retain(|name| {
        ranges.iter().any(|pieces| contains_identifier(document.slice_text(pieces.clone()), strip_qualifier(name)))
    });
    // In search hits and diffs, a line number in the intent refers to a file and not to the output.
    if query.origin == Origin::File || !matches!(content_type, ContentType::Search | ContentType::Diff) {
        ranges.extend(find_referenced_lines(document, outline, query.intent_text));
    }
    if intent.has_cue(Cue::Outline) {
        let sections = outline.sections.iter().filter(|section| section.is_listed);
        ranges.extend(sections.map(|section| extend_to_statement(document, section.heading.start)));
        answered.extend(["signatures", "names", "outline"]);
    }
    if is_source && intent.terms.iter().any(|term| term.stem == "import" || term.word == "includes") {
        ranges.extend(find_imports(document));
        answered.extend(["imported", "imports", "includes"]);
    }
    if is_source && intent.has_cue(Cue::Usage) {
        let references = find_references(document, outline, intent);
        ranges.extend(references.into_iter().map(|piece| extend_to_statement(document, piece)));
        answered.extend(["callers", "called", "calls", "references", "rename"]);
    }
    let is_answered = |term: &Term| answered.iter().any(|name| name.to_lowercase().contains(&term.word));
    // A plain word names a definition if it is the only subject term of a listed item: "rmtree, move and copy_tree".
    let mut plain_names = 0;
    for clause in query.intent_text.split([',', ';']).flat_map(|part| part.split(" and ")).filter(|_| is_source) {
        let clause = clause.to_lowercase();
        let terms =
            intent.build_term_mask(|term| term.role != Role::Generic && contains_identifier(&clause, &term.word));
        let Some(term) = intent.terms.get(terms.trailing_zeros() as usize).filter(|_| terms.count_ones() == 1) else {
            continue;
        };
        for (index, section) in outline.sections.iter().enumerate() {
            if outline.is_leaf(index) && strip_qualifier(&section.name).eq_ignore_ascii_case(&term.word) {
                ranges.push(section.pieces.clone());
                plain_names |= terms;
            }
        }
    }
    let open_terms = intent.build_term_mask(|term| term.role != Role::Generic && !is_answered(term)) & !plain_names;
    Constraints {
        is_complete: (is_source || content_type == ContentType::Prose) && !ranges.is_empty() && open_terms == 0,
        ranges,
    }
}

/// Returns the pieces that contain an identifier of `intent`, or a definition name that it gives as a plain word.
pub(crate) fn find_references(document: &Document, outline: &Outline, intent: &Intent) -> Vec<usize> {
    let defined = outline.sections.iter().map(|section| strip_qualifier(&section.name));
    let is_requested = |name: &&str| {
        intent.terms.iter().any(|term| term.role == Role::Subject && term.word.eq_ignore_ascii_case(name))
    };
    let names: BTreeSet<&str> = match &intent.names[..] {
        [] if intent.has_cue(Cue::Usage) => defined.filter(is_requested).collect(),
        names => names.iter().map(|name| strip_qualifier(name)).collect(),
    };
    document
        .indices()
        .filter(|piece| names.iter().any(|name| contains_identifier(document.text(*piece), name)))
        .collect()
}

/// Returns the line ranges that `intent` gives as `line 612` or `app.py:612`.
pub(crate) fn parse_line_references(intent: &str) -> Vec<LineRange> {
    let words: Vec<&str> =
        intent.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).collect();
    let after_label = words
        .windows(2)
        .filter(|pair| ["line", "lines"].iter().any(|label| pair[0].eq_ignore_ascii_case(label)))
        .map(|pair| pair[1]);
    let after_file = words
        .iter()
        .filter_map(|word| word.split_once(':'))
        .filter(|(file, _)| file.contains('.'))
        .filter_map(|(_, position)| position.split(':').next());
    after_label.chain(after_file).filter_map(LineRange::parse).collect()
}

/// Returns the lines that `intent` references by number, with their context lines and enclosing definition.
fn find_referenced_lines(document: &Document, outline: &Outline, intent: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for LineRange { start, last_line: last } in parse_line_references(intent) {
        let referenced = document.find_pieces(start.line, last);
        if !referenced.is_empty() {
            ranges.push(
                document.find_pieces(start.line.saturating_sub(CONTEXT_LINES), last.saturating_add(CONTEXT_LINES)),
            );
            let definition =
                outline.iter_ancestors(referenced.start).next().filter(|section| outline.is_leaf(*section));
            ranges.extend(definition.map(|section| outline.sections[section].pieces.clone()));
        }
    }
    ranges
}

/// Returns the unindented import statements. Term matching alone would also match comments.
fn find_imports(document: &Document) -> impl Iterator<Item = Range<usize>> {
    const PREFIXES: [&str; 7] = ["import ", "from ", "use ", "pub use ", "using ", "#include", "require"];
    let is_import = |line: &str| PREFIXES.iter().any(|prefix| line.starts_with(prefix)) || line.contains(" = require(");
    document.indices().filter(move |piece| is_import(document.text(*piece))).map(|start| {
        let rest =
            (start + 1..document.len()).take_while(|piece| document.text(*piece).starts_with([' ', '\t', '}', ')']));
        // A destructuring `require` ends its statement.
        let first = (0..=start).rfind(|piece| !document.text(*piece).starts_with([' ', '\t', '}']));
        first.filter(|_| document.text(start).starts_with('}')).unwrap_or(start)..rest.last().unwrap_or(start) + 1
    })
}

/// Returns the pieces from `start` to the parenthesis that closes its statement.
fn extend_to_statement(document: &Document, start: usize) -> Range<usize> {
    let mut depth = 0;
    let is_closed = |piece: &usize| {
        let line = document.text(*piece);
        depth = (depth + line.matches('(').count()).saturating_sub(line.matches(')').count());
        depth == 0
    };
    start..(start..document.len()).take(MAX_STATEMENT_LINES).find(is_closed).unwrap_or(start) + 1
}
