//! Runs the selector on a text, and accepts its result if the rendered excerpt is sufficiently smaller than the baseline.

use std::io;

use thresh_document::{LineNumbering, Source};
use thresh_selector::{Baseline, ExcerptItem, Query, RerankPrompt, SelectionResult, SkipReason, Tuning};
use thresh_text::tokens::estimate_tokens;

use crate::baseline::{SizeLimits, truncate_output};
use crate::binary::describe_binary;
use crate::excerpt::{Excerpt, ExcerptBuilder};
use crate::request::Request;

const MIN_INPUT_CHARACTERS: usize = 250;
/// An excerpt must save a fifth of the tokens, and enough of them to offset the risk of a second tool call.
const MAX_TOKEN_FRACTION: f32 = 0.8;
const MIN_SAVED_TOKENS: usize = 100;
/// Replaces the id when an excerpt is measured.
const PLACEHOLDER_ID: &str = "0123456789-0123456789-0123456789";

#[expect(clippy::large_enum_variant, reason = "one value is created per text and destructured immediately")]
pub enum Curation {
    /// The caller returns the baseline.
    Skipped(SkipReason),
    Selected(SelectedExcerpt),
    /// A description that replaces binary data.
    Binary(Excerpt),
}

impl Curation {
    /// Returns the excerpt that replaces the text, if any.
    pub fn excerpt(&self) -> Option<&Excerpt> {
        match self {
            Self::Skipped(_) => None,
            Self::Selected(selected) => Some(selected.excerpt()),
            Self::Binary(excerpt) => Some(excerpt),
        }
    }

    /// Returns one line that says why the text was cut or left whole.
    pub fn explain_decision(&self) -> String {
        match self {
            Self::Skipped(reason) => format!("not cut: {reason}"),
            Self::Binary(_) => "replaced by a description: the data is binary".to_owned(),
            Self::Selected(SelectedExcerpt { result, excerpt, baseline, .. }) => format!(
                "cut from about {} to {} tokens, with a {:.0}% probability of a miss: {}",
                baseline.token_count,
                estimate_tokens(&excerpt.render(PLACEHOLDER_ID)),
                result.miss_probability() * 100.0,
                result.describe_reason()
            ),
        }
    }
}

/// The selector's excerpt, which a curator model can replace.
pub struct SelectedExcerpt {
    result: SelectionResult,
    excerpt: Excerpt,
    baseline: Baseline,
    numbering: LineNumbering,
    exit_code: Option<i32>,
}

impl SelectedExcerpt {
    pub fn excerpt(&self) -> &Excerpt {
        &self.excerpt
    }

    /// See [`SelectionResult::is_uncertain`].
    pub fn is_uncertain(&self) -> bool {
        self.result.is_uncertain()
    }

    /// See [`SelectionResult::miss_probability`].
    pub fn miss_probability(&self) -> f32 {
        self.result.miss_probability()
    }

    /// See [`SelectionResult::score_lines`].
    pub(crate) fn score_lines(&self, line_numbers: impl IntoIterator<Item = u64>) -> Vec<f32> {
        self.result.score_lines(line_numbers)
    }

    pub fn build_rerank_prompt(&self) -> RerankPrompt {
        self.result.build_rerank_prompt()
    }

    /// Returns the excerpt for the ranges in a curator model's `reply`, or `None` if it has none or they exceed the baseline.
    pub fn apply_rerank_reply(&self, reply: &str) -> Option<Excerpt> {
        let items = self.result.parse_rerank_reply(reply)?;
        let excerpt = build_excerpt(items, &self.baseline, self.numbering, self.exit_code);
        let token_count = measure_tokens(&excerpt, &self.baseline)?;
        (token_count <= self.baseline.reference_tokens()).then_some(excerpt)
    }
}

/// Selects the lines of `source` that `request` needs. Reads `source` from its start, repeatedly, in bounded memory.
pub fn curate(source: &mut dyn Source, request: &Request, limits: SizeLimits) -> io::Result<Curation> {
    curate_with_tuning(source, request, limits, Tuning::default())
}

#[doc(hidden)]
pub fn curate_with_tuning(
    mut source: &mut dyn Source,
    request: &Request,
    limits: SizeLimits,
    tuning: Tuning,
) -> io::Result<Curation> {
    if request.intent.trim().is_empty() {
        return Ok(Curation::Skipped(SkipReason::NoIntent));
    }
    let output = truncate_output(&mut source, request.origin, limits)?;
    if !output.is_truncated && output.text.chars().nth(MIN_INPUT_CHARACTERS - 1).is_none() {
        return Ok(Curation::Skipped(SkipReason::TooShort));
    }
    let mut query = Query::new(request.intent, request.origin);
    if query.requires_full_text() {
        return Ok(Curation::Skipped(SkipReason::RequiresFullText));
    }
    // The binary output of a failed command may still contain its error message.
    if request.exit_code.is_none_or(|code| code == 0)
        && let Some(excerpt) = describe_binary(&mut source, output.total_line_count, request.exit_code)?
        && excerpt.render("").len() * 2 < output.text.len()
    {
        return Ok(Curation::Binary(excerpt));
    }
    (query.path, query.exit_code, query.force_selection) = (request.path, request.exit_code, request.force_selection);
    query.hints = request.get_hints().into_owned();
    let baseline = output.measure(limits);
    let document = thresh_selector::load_document(source, &query, baseline.total_line_count)?;
    let result = match thresh_selector::select(document, &query, &baseline, tuning) {
        Ok(result) => result,
        Err(reason) => return Ok(Curation::Skipped(reason)),
    };
    let (numbering, exit_code) = (query.hints.numbering, request.exit_code);
    let excerpt = build_excerpt(result.list_items(), &baseline, numbering, exit_code);
    if !has_sufficient_savings(&excerpt, &baseline) {
        return Ok(Curation::Skipped(SkipReason::InsufficientSavings));
    }
    Ok(Curation::Selected(SelectedExcerpt { result, excerpt, baseline, numbering, exit_code }))
}

fn build_excerpt(
    items: Vec<ExcerptItem>,
    baseline: &Baseline,
    numbering: LineNumbering,
    exit_code: Option<i32>,
) -> Excerpt {
    let mut builder = ExcerptBuilder::new(baseline.total_line_count, numbering, exit_code);
    for item in items {
        match item {
            ExcerptItem::Fragment(fragment) => builder.push(fragment),
            ExcerptItem::Note(note) => builder.add_note(&note),
        }
    }
    builder.finish(None)
}

fn has_sufficient_savings(excerpt: &Excerpt, baseline: &Baseline) -> bool {
    let reference_tokens = baseline.reference_tokens();
    measure_tokens(excerpt, baseline).is_some_and(|token_count| {
        // A truncated baseline may lack the answer, so an excerpt of the same size is preferable.
        (baseline.is_truncated || token_count as f32 <= reference_tokens as f32 * MAX_TOKEN_FRACTION)
            && token_count + MIN_SAVED_TOKENS <= reference_tokens
    })
}

/// Returns the token count of the rendered `excerpt`, or `None` if it exceeds `baseline.max_excerpt_bytes`.
fn measure_tokens(excerpt: &Excerpt, baseline: &Baseline) -> Option<usize> {
    let text = excerpt.render(PLACEHOLDER_ID);
    (text.len() <= baseline.max_excerpt_bytes).then(|| estimate_tokens(&text))
}
