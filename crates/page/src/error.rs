//! The error type of this crate.

use crate::limits::{MAX_BYTES, MAX_DEPTH, MAX_NODES};

/// An extraction failure. The messages are shown to the user and to the model.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    #[error("the site answered with a bot check instead of the page")]
    BotChallenge,
    #[error("the page needs JavaScript to show its content")]
    NeedsJavaScript,
    #[error("the page has no text")]
    Empty,
    #[error("this is binary data, not a web page")]
    Binary,
    #[error("the page is larger than the limit of {} MB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the page nests its elements deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("the page has more DOM nodes than the limit of {MAX_NODES}")]
    TooManyNodes,
    #[error("a tag on the page has more attributes than the limit of {0}")]
    TooManyAttributes(usize),
    #[error("the page's address is not an absolute URL: {0}")]
    InvalidUrl(String),
    #[error("the PDF cannot be read: {0}")]
    Pdf(String),
}
