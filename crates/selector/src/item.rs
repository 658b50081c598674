//! The elements of an excerpt.

use thresh_document::Fragment;

/// One element of an excerpt, in document order.
pub enum ExcerptItem<'a> {
    Fragment(Fragment<'a>),
    /// A description of omitted lines.
    Note(String),
}
