//! Input size limits.

/// Maximum size of a page or PDF.
pub const MAX_BYTES: usize = 32 << 20;
/// Maximum element nesting depth. Browsers have a similar limit.
pub const MAX_DEPTH: usize = 512;
/// Maximum number of element and text nodes.
pub const MAX_NODES: usize = 2_000_000;
