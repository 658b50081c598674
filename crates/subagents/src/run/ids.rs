//! Makes each id in a child's text valid for the parent's `expand`, or replaces it with a marker.
//!
//! The child saves into the parent's store, so the ids of its saved outputs normally stay as they are. The id of a
//! folded call is valid only in the child's session, so that result is saved under a new id.
//!
//! Ids come from the `details` of tool results and from text that the model generated, never from rendered footers.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use thresh_host::expand::FOLDED_ID_PREFIX;
use thresh_output::{Origin, OutputMetadata, OutputStore, Request};

use super::transcript::Transcript;

const UNAVAILABLE_MARKER: &str = "(unavailable)";
const FOLDED_NOTICE: &str = "A tool result of a subagent. Line numbers count the lines of this result.";

static ID_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?<key>id=|"id":")?(?-u:\b)(?<id>o[0-9]{15}|f-(?:all|[0-9a-f]{4,}))(?-u:\b)"#)
        .expect("the pattern is valid")
});

/// Maps each id that is invalid in the parent to its replacement.
#[derive(Default)]
pub(super) struct IdReplacements(HashMap<String, String>);

impl IdReplacements {
    /// `store` is `None` if the parent cannot expand. A folded id in `task` belongs to the parent and is kept.
    pub(super) fn resolve(transcript: &Transcript, task: &str, store: Option<&OutputStore>) -> Self {
        let mut replacements = HashMap::new();
        let mentions = transcript.list_generated_texts().flat_map(|text| ID_PATTERN.captures_iter(text));
        let mentions =
            mentions.filter_map(|captures| Some((captures.name("id")?.as_str(), captures.name("key").is_some())));
        for (id, has_key) in transcript.output_ids.iter().map(|id| (id.as_str(), true)).chain(mentions) {
            let call_id = id.strip_prefix(FOLDED_ID_PREFIX).and_then(|prefix| transcript.find_call_id(prefix));
            // Without a key or a matching call, the match may be ordinary file content.
            if replacements.contains_key(id) || (!has_key && call_id.is_none()) {
                continue;
            }
            let valid_id = store.and_then(|store| {
                let is_valid =
                    if id.starts_with(FOLDED_ID_PREFIX) { task.contains(id) } else { store.open(id).is_ok() };
                if is_valid {
                    Some(id.to_owned())
                } else {
                    save_result(&transcript.redact(transcript.get_result(call_id?)?), store)
                }
            });
            replacements.insert(id.to_owned(), valid_id.unwrap_or_else(|| UNAVAILABLE_MARKER.into()));
        }
        Self(replacements)
    }

    pub(super) fn apply(&self, text: &str) -> String {
        let replace = |captures: &Captures| {
            let key = captures.name("key").map_or("", |key| key.as_str());
            format!("{key}{}", self.0.get(&captures["id"]).map_or(&captures["id"], String::as_str))
        };
        ID_PATTERN.replace_all(text, replace).into_owned()
    }
}

fn save_result(text: &str, store: &OutputStore) -> Option<String> {
    let mut metadata = OutputMetadata::new(&Request { origin: Origin::File, ..Request::default() });
    metadata.notice = Some(FOLDED_NOTICE.into());
    store.save_with_metadata(&mut Cursor::new(text), &metadata).ok()
}
