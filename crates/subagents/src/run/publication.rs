//! Prepares the texts of a finished run for the parent: selected, redacted, and with valid ids.

use thresh_output::{Origin, OutputStore};
use thresh_text::format::pluralize;

use super::ids::IdReplacements;
use super::{Outcome, Run};

/// The published data of a run other than its outcome.
#[derive(Default)]
pub(crate) struct Publication {
    pub transcript_id: Option<String>,
    /// The number of the child's messages that only the transcript contains.
    pub omitted_count: usize,
    /// The text that a failed run produced before the failure.
    pub partial_answer: String,
}

impl Publication {
    pub(crate) fn format_footer(&self) -> Option<String> {
        let id = self.transcript_id.as_ref()?;
        Some(match self.omitted_count {
            0 => format!("[transcript: expand id={id}]"),
            count => {
                format!("[{} omitted; transcript: expand id={id}]", pluralize(count as u64, "intermediate message"))
            }
        })
    }
}

impl Run {
    /// Saves the transcript, sets [`Run::publication`], and returns `outcome` with the complete answer.
    /// `store` is `None` if the parent cannot expand, in which case no message is omitted.
    pub(crate) fn publish_outcome(&mut self, outcome: Outcome, store: Option<&OutputStore>) -> Outcome {
        let replacements = IdReplacements::resolve(&self.transcript, &self.task, store);
        let sanitize_text = |text: &str| replacements.apply(&self.transcript.redact(text));
        let transcript_id = store
            .filter(|_| !self.transcript.text().is_empty())
            .and_then(|store| store.save(sanitize_text(self.transcript.text()).as_bytes(), Origin::File).ok());
        let (answer, omitted_count) = if transcript_id.is_some() && !self.transcript.is_truncated() {
            self.texts.select_answer()
        } else {
            (self.texts.join_all(), 0)
        };
        let (outcome, partial_answer) = match outcome {
            Outcome::Answered(_) => (Outcome::Answered(sanitize_text(&answer)), String::new()),
            Outcome::Failed(cause) => {
                let incomplete_text =
                    if self.streaming_text().is_empty() { &self.failed_text } else { self.streaming_text() };
                (Outcome::Failed(sanitize_text(&cause)), sanitize_text(format!("{answer}\n\n{incomplete_text}").trim()))
            }
        };
        self.publication = Publication { transcript_id, omitted_count, partial_answer };
        outcome
    }
}
