//! The inputs of a selection, and the reasons to skip it.

use std::fmt;

use thresh_document::Origin;

use crate::hints::OutputHints;
use crate::intent::Intent;

/// An intent, and the provenance of the text that it applies to.
pub struct Query<'a> {
    pub(crate) intent_text: &'a str,
    pub(crate) intent: Intent,
    pub path: Option<&'a str>,
    pub hints: OutputHints,
    pub exit_code: Option<i32>,
    pub origin: Origin,
    /// The caller cannot return the full text, so the best passages are selected even if they match weakly.
    pub force_selection: bool,
}

impl<'a> Query<'a> {
    pub fn new(intent_text: &'a str, origin: Origin) -> Self {
        let (intent, hints) = (Intent::new(intent_text), OutputHints::default());
        Self { intent_text, intent, path: None, hints, exit_code: None, origin, force_selection: false }
    }

    /// Returns true if the intent explicitly requests the full text. The caller then need not load a document.
    pub fn requires_full_text(&self) -> bool {
        self.intent.requires_full_text()
    }
}

/// The size of the output that the caller returns if selection is skipped.
#[derive(Debug, Clone, Copy)]
pub struct Baseline {
    pub token_count: usize,
    pub byte_count: usize,
    pub is_truncated: bool,
    /// The baseline contains a CR before its trailing whitespace.
    pub has_inner_carriage_return: bool,
    /// The number of lines in the input, before truncation.
    pub total_line_count: u64,
    /// The maximum size of an excerpt. It is at least `byte_count`.
    pub max_excerpt_bytes: usize,
}

impl Baseline {
    /// Returns the token count that an excerpt is compared with. Unused bytes of the budget count at four per token.
    pub fn reference_tokens(&self) -> usize {
        self.token_count.max(self.max_excerpt_bytes.saturating_sub(self.byte_count) / 4)
    }
}

/// The reason why a text gets no excerpt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SkipReason {
    NoIntent,
    TooShort,
    InsufficientSavings,
    RequiresFullText,
    /// The expected cost of a miss exceeds the saving of every candidate. The fields describe the best one.
    MissRisk {
        saved_tokens: usize,
        miss_percent: u8,
        miss_cost_tokens: usize,
    },
    /// No subject term occurs in the text, and a miss is too probable to say only that.
    NoRelevantMatch,
    /// The answer depends on the values of all rows.
    RequiresAllRows,
    /// Search hits or file names that are few enough to return in full.
    Listing,
    /// A file or a diff that is printed together with other output.
    Mixed,
    /// Lines that end in CR alone, which are indistinguishable from one redrawn line.
    OnlyCarriageReturns,
    /// The intent contains a file line number, but the file positions of the text are unknown.
    UnknownFilePosition,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoIntent => "the intent is empty",
            Self::TooShort => "the text has fewer than 250 characters",
            Self::InsufficientSavings => "an excerpt would save too few tokens",
            Self::RequiresFullText => "the intent requires the full text",
            Self::MissRisk { saved_tokens, miss_percent, miss_cost_tokens } => {
                return write!(
                    formatter,
                    "the best excerpt would save about {saved_tokens} tokens, with a {miss_percent}% probability of a \
                     miss that costs {miss_cost_tokens}"
                );
            }
            Self::NoRelevantMatch => "no subject word of the intent occurs in the text, and a miss is too probable",
            Self::RequiresAllRows => "the answer depends on the values of all rows",
            Self::Listing => "search hits and listings up to 4,000 tokens are never cut",
            Self::Mixed => "a file or a diff is printed together with other output",
            Self::OnlyCarriageReturns => "the lines end in CR alone",
            Self::UnknownFilePosition => {
                "the intent has a line number, and the text's positions in its file are unknown"
            }
        })
    }
}
