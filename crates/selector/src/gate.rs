//! Chooses how many passages to keep, or to keep the whole text, by the lowest expected cost in tokens.

use thresh_document::ContentType;

use crate::model::{Feature, Model};
use crate::query::{Baseline, Query, SkipReason};
use crate::ranking::Ranking;
use crate::selection::ScoredSpan;

/// The fraction of the baseline's tokens that selected lines may use. The remainder covers notes and savings.
const MAX_BASELINE_FRACTION: f32 = 0.7;
/// A miss costs a second look at the text and these tokens, for a round trip and the risk of a wrong conclusion.
const MISS_PENALTY_TOKENS: f32 = 8500.0;
/// A long failed run restates its failure, so that one missing line rarely forces a second look.
const FAILED_LOG_COST_SCALE: f32 = 0.65;
/// A small text offers little saving, so it is cut only at a low probability of a miss.
const MAX_SMALL_TEXT_TOKENS: usize = 2500;
/// The highest probability of a miss at which a small and a larger text are cut.
const MAX_MISS_PROBABILITIES: [f32; 2] = [0.05, 1.0];
/// Lower for logs and tables, where an omitted line can reverse the conclusion without being noticed.
const MAX_ROW_MISS_PROBABILITIES: [f32; 2] = [0.03, 0.22];
/// The probability per token at the first cutoff. It is halved at each further one.
const FIRST_THRESHOLD: f32 = 2e-3;
const THRESHOLD_COUNT: i32 = 13;
const SPAN_OVERHEAD_TOKENS: f32 = 2.0;
/// The share of the answer that can lie outside the lines that an intent names exactly.
const MAX_LOOKUP_OMITTED_SHARE: f64 = 0.05;
const NOTE_TOKENS: f32 = 100.0;

/// An excerpt that consists of the first `span_count` spans.
pub(crate) struct Cutoff {
    pub span_count: usize,
    pub features: Vec<Feature>,
    pub miss_probability: f32,
    token_count: f32,
}

pub(crate) struct Candidates {
    /// The requested spans, then the others in descending order of probability per token.
    pub spans: Vec<ScoredSpan>,
    /// In ascending order of size. Never empty.
    pub cutoffs: Vec<Cutoff>,
    pub max_tokens: usize,
    /// The requested spans exceed `max_tokens`.
    is_overfull: bool,
}

impl Candidates {
    pub(crate) fn new(ranking: &Ranking, baseline: &Baseline, model: &Model) -> Self {
        let max_tokens = baseline.reference_tokens() as f32 * MAX_BASELINE_FRACTION;
        let tokens_per_byte = (baseline.token_count as f32 + 25.0) / (baseline.byte_count as f32 + 100.0);
        let mut is_requested = vec![false; ranking.document.len()];
        ranking.requested.iter().for_each(|pieces| is_requested[pieces.clone()].fill(true));
        let count_tokens = |pieces| ranking.document.slice_text(pieces).len() as f32 * tokens_per_byte;
        let requested_pieces = ranking.document.indices().filter(|piece| is_requested[*piece]);
        let mut token_count: f32 = requested_pieces.map(|piece| count_tokens(piece..piece + 1)).sum();
        let is_overfull = token_count > max_tokens;
        ranking.required_pieces.iter().for_each(|piece| is_requested[*piece] = true);
        let mut optional: Vec<(f32, f32, &ScoredSpan)> = (ranking.spans.iter())
            .filter(|span| is_requested[span.pieces.clone()].contains(&false))
            .map(|span| (count_tokens(span.pieces.clone()) + SPAN_OVERHEAD_TOKENS, span))
            .map(|(tokens, span)| (span.probability / tokens, tokens, span))
            .collect();
        if matches!(ranking.content_type, ContentType::Json | ContentType::Config) {
            // Brackets alone cost few tokens, which gives them a high density, but they answer nothing.
            let has_word =
                |span: &ScoredSpan| ranking.document.slice_text(span.pieces.clone()).contains(char::is_alphanumeric);
            optional.retain(|(.., span)| has_word(span));
        }
        let entropy: f32 = ranking.spans.iter().map(|span| -span.probability * span.probability.ln()).sum();
        let mut omitted: f64 = optional.iter().map(|(.., span)| f64::from(span.probability)).sum();
        let top = ranking.spans.iter().map(|span| span.probability).fold(0.0, f32::max);
        optional.retain(|(density, ..)| *density >= FIRST_THRESHOLD / 2f32.powi(THRESHOLD_COUNT));
        optional.sort_by(|a, b| b.0.total_cmp(&a.0));
        let to_span = |pieces| ScoredSpan { pieces, probability: 1.0 };
        let mut spans: Vec<ScoredSpan> = ranking.requested.iter().cloned().map(to_span).collect();
        let mut cutoffs: Vec<Cutoff> = Vec::new();
        let mut remaining = optional.as_slice();
        // The first cutoff has only the requested spans.
        let thresholds = (0..THRESHOLD_COUNT).map(|level| FIRST_THRESHOLD / 2f32.powi(level));
        for threshold in [f32::INFINITY].into_iter().chain(thresholds) {
            let added;
            (added, remaining) = remaining.split_at(remaining.partition_point(|(density, ..)| *density >= threshold));
            for (_, tokens, span) in added {
                if token_count + tokens <= max_tokens {
                    (token_count, omitted) = (token_count + tokens, omitted - f64::from(span.probability));
                    spans.push((*span).clone());
                }
            }
            if cutoffs.last().is_some_and(|last| last.span_count == spans.len()) {
                continue;
            }
            let omitted_share =
                omitted.clamp(1e-4, if ranking.is_lookup { MAX_LOOKUP_OMITTED_SHARE } else { 1.0 }) as f32;
            let mut features = vec![
                ("bias", 1.0),
                ("log_omitted_share", omitted_share.ln()),
                ("omitted_share", omitted_share),
                ("root_omitted_share", omitted_share.sqrt()),
                ("omitted_share_without_match", omitted_share * f32::from(!ranking.missing_identifiers.is_empty())),
                ("entropy", entropy / 4.0),
                ("top_probability", top),
                ("token_count", (token_count + NOTE_TOKENS) / 1e4),
                ("is_lookup", f32::from(ranking.is_lookup)),
                ("has_absent_terms", f32::from(!ranking.missing_identifiers.is_empty())),
            ];
            features.extend(&ranking.query_features);
            let miss_probability = model.estimate_miss_probability(&features);
            cutoffs.push(Cutoff {
                span_count: spans.len(),
                features,
                miss_probability,
                token_count: token_count + NOTE_TOKENS,
            });
        }
        Self { spans, cutoffs, max_tokens: max_tokens as usize, is_overfull }
    }

    /// Returns the cutoff with the lowest expected cost and the reason to use it, unless the baseline costs less.
    pub(crate) fn choose_cutoff(
        &self,
        ranking: &Ranking,
        query: &Query,
        baseline: &Baseline,
        miss_cost_scale: f32,
    ) -> Result<(&Cutoff, &'static str), SkipReason> {
        // A truncated baseline is an arbitrary part of the text, so it is no safer than the best candidates.
        let must_select =
            !ranking.is_broad && if query.force_selection { ranking.has_match } else { baseline.is_truncated };
        if self.is_overfull && !must_select {
            return Err(SkipReason::InsufficientSavings);
        }
        if ranking.is_lookup {
            return Ok((&self.cutoffs[0], "the intent names exactly these lines"));
        }
        let baseline_tokens = baseline.reference_tokens() as f32;
        let log_scale = if ranking.log.is_some() && ranking.has_failed && baseline.is_truncated {
            FAILED_LOG_COST_SCALE
        } else {
            1.0
        };
        let miss_cost = (MISS_PENALTY_TOKENS + baseline_tokens) * log_scale * miss_cost_scale;
        let compute_cost = |cutoff: &Cutoff| cutoff.token_count + cutoff.miss_probability * miss_cost;
        let is_empty = self.cutoffs[0].span_count == 0
            && ranking.missing_identifiers.is_empty()
            && ranking.required_pieces.is_empty();
        let cutoffs = self.cutoffs.iter().skip(usize::from(is_empty));
        let best = cutoffs
            .min_by(|a, b| compute_cost(a).total_cmp(&compute_cost(b)))
            .ok_or(SkipReason::InsufficientSavings)?;
        let has_rows = matches!(ranking.content_type, ContentType::Log | ContentType::Table);
        let limits = if has_rows { MAX_ROW_MISS_PROBABILITIES } else { MAX_MISS_PROBABILITIES };
        let is_safe = best.miss_probability <= limits[usize::from(baseline.token_count > MAX_SMALL_TEXT_TOKENS)];
        if is_safe && compute_cost(best) < baseline_tokens {
            return Ok((best, "the saving exceeds the expected cost of a miss"));
        } else if must_select {
            return Ok((
                best,
                "the text exceeds the size limit, so the best candidates replace its first or last part",
            ));
        } else if !ranking.has_match && !ranking.has_failed {
            return Err(SkipReason::NoRelevantMatch);
        }
        Err(SkipReason::MissRisk {
            saved_tokens: (baseline_tokens - best.token_count) as usize,
            miss_percent: (best.miss_probability * 100.0).round() as u8,
            miss_cost_tokens: miss_cost as usize,
        })
    }
}
