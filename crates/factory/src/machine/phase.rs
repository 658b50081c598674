//! The phases of a workflow, in execution order.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    #[serde(rename = "planning")]
    Planning,
    #[serde(rename = "building")]
    Building,
    #[serde(rename = "code-reviewing")]
    CodeReviewing,
    #[serde(rename = "documenting")]
    Documenting,
    #[serde(rename = "full-reviewing")]
    FullReviewing,
}

impl Phase {
    pub(crate) const ALL: [Self; 5] =
        [Self::Planning, Self::Building, Self::CodeReviewing, Self::Documenting, Self::FullReviewing];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Planning => "planning",
            Self::Building => "building",
            Self::CodeReviewing => "code-reviewing",
            Self::Documenting => "documenting",
            Self::FullReviewing => "full-reviewing",
        }
    }

    pub(crate) fn is_review(self) -> bool {
        matches!(self, Self::CodeReviewing | Self::FullReviewing)
    }
}
