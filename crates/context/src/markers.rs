//! Assigns cache markers to the blocks of an Anthropic request.
//!
//! Anthropic reads its cache only at markers. A marker at the end of the last fold batch caches the prefix for the next
//! batch. One at the end of the previous batch provides the cache hit for the request that applies a batch.

use crate::environment::{CacheLifetime, Retention, Variables};
use serde::Deserialize;
use ts_rs::TS;

#[derive(Debug, Clone, Copy, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MarkerSlot {
    pub part: RequestPart,
    pub marker: Option<CacheLifetime>,
    /// 0 at the end of the last fold batch, 1 at the end of the previous one.
    pub breakpoint: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum RequestPart {
    Tools,
    System,
    Messages,
}

/// In descending priority. A marker on the system prompt also covers the tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MarkerRole {
    Newest,
    Fold,
    System,
    PreviousFold,
    Other,
    Tools,
    /// With an OAuth login, a single sentence before the system prompt.
    Preamble,
}

/// Returns the number of most recent fold batches that get a marker.
pub(crate) fn count_marked_breakpoints(variables: &Variables) -> usize {
    if variables.retention == Some(Retention::None) { 0 } else { variables.marker_budget / 2 }
}

pub(crate) fn assign_markers(slots: &[MarkerSlot], variables: &Variables) -> Vec<Option<CacheLifetime>> {
    let roles = classify_slots(slots);
    let newest = roles.iter().position(|role| *role == MarkerRole::Newest).and_then(|index| slots[index].marker);
    // Pi's own marker already reflects `PI_CACHE_RETENTION` if the model supports it.
    let fold_lifetime = newest
        .filter(|_| count_marked_breakpoints(variables) > 0)
        .map(|pi_lifetime| variables.fold_lifetime.unwrap_or(pi_lifetime));
    let mut markers: Vec<_> = slots.iter().map(|slot| slot.breakpoint.and(fold_lifetime).or(slot.marker)).collect();
    let mut marked_slots: Vec<usize> = (0..slots.len()).filter(|index| markers[*index].is_some()).collect();
    marked_slots.sort_by_key(|index| roles[*index]);
    marked_slots.iter().skip(variables.marker_budget).for_each(|index| markers[*index] = None);

    // Longer lifetimes must come first.
    if let Some(lifetime) = fold_lifetime
        && let Some(fold_index) =
            (0..slots.len()).rfind(|index| slots[*index].breakpoint.is_some() && markers[*index].is_some())
    {
        markers[..fold_index].iter_mut().flatten().for_each(|before| *before = lifetime.max(*before));
        markers[fold_index..].iter_mut().flatten().for_each(|after| *after = lifetime.min(*after));
    }
    markers
}

fn classify_slots(slots: &[MarkerSlot]) -> Vec<MarkerRole> {
    let find_last_marked = |part| slots.iter().rposition(|slot| slot.part == part && slot.marker.is_some());
    let role = |(index, slot): (usize, &MarkerSlot)| match (
        slot.part,
        find_last_marked(slot.part) == Some(index),
        slot.breakpoint,
    ) {
        (RequestPart::Tools, ..) => MarkerRole::Tools,
        (RequestPart::System, true, _) => MarkerRole::System,
        (RequestPart::System, false, _) => MarkerRole::Preamble,
        (RequestPart::Messages, true, _) => MarkerRole::Newest,
        (RequestPart::Messages, false, Some(0)) => MarkerRole::Fold,
        (RequestPart::Messages, false, Some(_)) => MarkerRole::PreviousFold,
        (RequestPart::Messages, false, None) => MarkerRole::Other,
    };
    slots.iter().enumerate().map(role).collect()
}

/// Formats `markers` as in `3 markers: System 5m, Fold 5m, Newest 5m`.
pub(crate) fn format_markers(slots: &[MarkerSlot], markers: &[Option<CacheLifetime>]) -> String {
    let format_lifetime = |lifetime| if lifetime == CacheLifetime::Long { "1h" } else { "5m" };
    let marked_slots = classify_slots(slots).into_iter().zip(markers);
    let parts: Vec<_> =
        marked_slots.filter_map(|(role, marker)| Some(format!("{role:?} {}", format_lifetime((*marker)?)))).collect();
    format!("{}: {}", thresh_text::format::pluralize(parts.len() as u64, "marker"), parts.join(", "))
}

#[cfg(test)]
mod tests {
    use CacheLifetime::{Long, Short};
    use RequestPart::{Messages, System, Tools};

    use super::*;

    /// Formats the markers of a request with two fold batches and an OAuth login.
    fn format_layout(pi_lifetime: Option<CacheLifetime>, variables: &[(&str, &str)]) -> String {
        let slot = |part, marker, breakpoint| MarkerSlot { part, marker, breakpoint };
        let mut slots = [Tools, System, System, Messages].map(|part| slot(part, pi_lifetime, None)).to_vec();
        slots.splice(3..3, [slot(Messages, None, Some(1)), slot(Messages, None, Some(0))]);
        let variables =
            Variables::parse(&|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()));
        format_markers(&slots, &assign_markers(&slots, &variables))
    }

    #[test]
    fn markers_are_assigned_by_priority_within_the_budget() {
        let format_with_budget = |budget| format_layout(Some(Short), &[("PI_ANCHOR_CACHE_MARKER_BUDGET", budget)]);
        assert_eq!(format_with_budget("1"), "1 marker: Newest 5m");
        assert_eq!(format_with_budget("2"), "2 markers: Fold 5m, Newest 5m");
        assert_eq!(format_with_budget("3"), "3 markers: System 5m, Fold 5m, Newest 5m");
        assert_eq!(format_with_budget("9"), "4 markers: System 5m, PreviousFold 5m, Fold 5m, Newest 5m");
    }

    #[test]
    fn longer_lifetimes_come_first() {
        assert_eq!(format_layout(Some(Long), &[]), "4 markers: System 1h, PreviousFold 1h, Fold 1h, Newest 1h");
        let format_with_ttl = |pi_lifetime, ttl| format_layout(Some(pi_lifetime), &[("PI_ANCHOR_CACHE_TTL", ttl)]);
        assert_eq!(format_with_ttl(Short, "1H"), "4 markers: System 1h, PreviousFold 1h, Fold 1h, Newest 5m");
        assert_eq!(format_with_ttl(Long, "5m"), "4 markers: System 1h, PreviousFold 5m, Fold 5m, Newest 5m");
    }

    #[test]
    fn no_marker_is_added_if_caching_is_disabled() {
        assert_eq!(format_layout(None, &[("PI_ANCHOR_CACHE_TTL", "1h")]), "0 markers: ");
        let pi_markers = "4 markers: Tools 5m, Preamble 5m, System 5m, Newest 5m";
        assert_eq!(format_layout(Some(Short), &[("PI_CACHE_RETENTION", "none")]), pi_markers);
    }
}
