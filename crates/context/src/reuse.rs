//! Predicts how often the model copies text from a call again.
//!
//! The model is a Poisson regression on the call's outline and on the later activity of its file. `eval/folding` fits
//! it to recorded sessions.

use thresh_session::activity::AccessKind;
use thresh_session::branch::{Branch, Exchange};
use thresh_session::tokens::estimate_call_tokens;

/// A prediction counts the uses in the following requests, weighted by `exp(-distance / REUSE_HORIZON_REQUESTS)`.
pub(crate) const REUSE_HORIZON_REQUESTS: f64 = 15.0;
/// The size at which the size feature is zero.
const REFERENCE_TOKENS: f64 = 500.0;

/// Each feature's name, weight and value.
pub(crate) type Features = [(&'static str, f64, f64); 14];

/// Returns the expected number of edits, quotes and overwrites that need the text of `exchange`.
pub(crate) fn predict_use_count(branch: &Branch, exchange: Exchange) -> f64 {
    compute_features(branch, exchange)
        .map_or(0.0, |features| features.iter().map(|(_, weight, value)| weight * value).sum::<f64>().exp())
}

pub(crate) fn compute_features(branch: &Branch, exchange: Exchange) -> Option<Features> {
    let (activity, now) = (&branch.activity, branch.activity.now);
    let call = activity.get_call(exchange.index)?;
    let file = activity.find_newest_file(call);
    let last_access = file.map_or(call.time, |file| file.last_access);
    let token_count = match call.kind {
        AccessKind::Edit | AccessKind::Write => estimate_call_tokens(exchange.call),
        _ => exchange.count_result_tokens(),
    };
    let log_count = |count: usize| (count as f64).ln_1p();
    Some([
        ("intercept", -1.58, 1.0),
        ("is_file", 0.92, file.is_some().into()),
        ("is_edit", 0.74, (call.kind == AccessKind::Edit).into()),
        ("is_other", -0.10, (call.kind == AccessKind::Other).into()),
        ("is_whole_file", 1.26, call.is_whole_file.into()),
        ("is_partial", -0.68, exchange.result.is_partial().into()),
        ("is_error", -0.79, exchange.result.is_error.into()),
        ("is_file_modified", -0.43, file.is_some_and(|file| file.is_modified).into()),
        ("is_superseded", -2.04, file.is_some_and(|file| file.last_snapshot > call.time).into()),
        ("size", 0.46, log_count(token_count) - REFERENCE_TOKENS.ln()),
        ("age", -0.72, log_count(now.reply_count - call.time.reply_count)),
        ("turns_since_access", -0.17, log_count(now.reply_count - last_access.reply_count)),
        ("prompts_since_access", -0.55, log_count(now.prompt_count - last_access.prompt_count)),
        ("turns_since_any_edit", -0.26, log_count(now.reply_count - activity.last_modification.reply_count + 1)),
    ])
}
