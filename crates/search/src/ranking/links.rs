//! Computes the features that relate candidates: imports, uses of definitions, and shared directories.

use super::candidate::Candidate;
use crate::file_kind::{get_module_name, split_path};
use crate::question::normalize_name;

pub(super) fn add_link_features(candidates: &mut [Candidate]) {
    for index in 0..candidates.len() {
        let candidate = &candidates[index];
        let others = || candidates[..index].iter().chain(&candidates[index + 1..]);
        let module_name = normalize_name(get_module_name(&candidate.file.path));
        let importers = others().filter(|other| other.imports.contains(&module_name));
        let importers = importers.map(|other| other.scan_score.powi(2)).sum::<f32>().sqrt();
        let directory = split_path(&candidate.file.path).0;
        let siblings = others().filter(|other| split_path(&other.file.path).0 == directory);
        let best_sibling = siblings.map(|other| other.scan_score).fold(0.0, f32::max);
        let score_definition = |(hash, weight): (&u64, &f32)| {
            let user_count = others().filter(|other| other.used_identifiers.contains(hash)).count();
            let definer_count = others().filter(|other| other.defined_identifiers.contains_key(hash)).count();
            weight * (user_count.saturating_sub(definer_count) as f32).ln_1p() / (1 + definer_count) as f32
        };
        let used_definitions = candidate.defined_identifiers.iter().map(score_definition).sum::<f32>().sqrt();
        let features = &mut candidates[index].features;
        (features.importers, features.best_sibling, features.used_definitions) =
            (importers, best_sibling, used_definitions);
    }
}
