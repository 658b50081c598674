//! Access to the planner without a host, for the simulator in `eval/folding`.

use std::collections::BTreeMap;

use thresh_host::Model;
use thresh_session::branch::Branch;

use crate::cache_policy::{CachePolicy, ModelTraits};
use crate::environment::Variables;
use crate::plan::FoldBatch;
use crate::planner::Planner;
use crate::reuse::compute_features;
use crate::settings::ContextSettings;

/// Plans the next request under default settings, at Unix time zero.
pub fn plan_batch(branch: &Branch, model: &Model) -> Option<FoldBatch> {
    let policy = CachePolicy::new(model, &ModelTraits::default(), &Variables::parse(&|_| None));
    Planner::new(branch, policy, ContextSettings::default(), true, 0).plan_request().0.batch
}

/// Returns the reuse features of each call by name, keyed by call id.
pub fn list_features(branch: &Branch) -> BTreeMap<&str, BTreeMap<&'static str, f64>> {
    let features_by_call = branch.iter_exchanges(0).filter_map(|exchange| {
        let values = compute_features(branch, exchange)?.map(|(name, _, value)| (name, value));
        Some((exchange.call.id.as_str(), values.into()))
    });
    features_by_call.collect()
}
