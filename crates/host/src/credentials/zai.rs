//! Z.AI's two regions, whose keys are not interchangeable.

use super::source::CredentialSource;

/// The credential source and the API origin of each region.
pub const ZAI_REGIONS: [(CredentialSource, &str); 2] = [
    (CredentialSource::from_provider("zai", &["ZAI_API_KEY"]), "https://api.z.ai"),
    (CredentialSource::from_provider("zai-coding-cn", &["ZAI_CODING_CN_API_KEY"]), "https://open.bigmodel.cn"),
];
