//! `read` of a directory or a glob, and its continuation by `expand`.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use thresh_host::expand::ExcerptDetails;
use thresh_host::{Call, ToolReply};
use thresh_os::paths::resolve_path;
use thresh_output::{Origin, OutputMetadata, Request};
use thresh_search::{Progress, Scope, search};
use thresh_text::terminal::strip_control_sequences;

use crate::expand::{ExpandArguments, normalize_id};
use crate::usage_log::{UsageRecord, record_usage};

/// Stored with each page. The next page is searched for when it is requested, so it is never stale.
#[derive(Serialize, Deserialize)]
struct SearchState {
    #[serde(rename = "scope")]
    scope: Scope,
    #[serde(rename = "intent")]
    intent: String,
    #[serde(rename = "shown")]
    progress: Progress,
    #[serde(rename = "more")]
    has_more: bool,
}

#[derive(Default)]
pub(crate) struct DirectoryReader {
    /// For each expanded id, the id of its newest page, so that a repeated call advances too.
    newest_page_ids: Mutex<HashMap<String, String>>,
}

impl DirectoryReader {
    /// Returns `None` if `path` is neither a directory nor a glob.
    pub(crate) fn read_directory(&self, call: &Call, path: &str, intent: &str) -> Result<Option<ToolReply>> {
        let Some(scope) = Scope::resolve(path, &call.session.cwd) else { return Ok(None) };
        let (text, details) = self.read_page(call, scope, intent, Progress::default())?;
        // Pi has no result to compare with, so no saving is claimed.
        record_usage(call, &UsageRecord::new(&call.session.id, "read", &text));
        Ok(Some(create_reply(text, &details)))
    }

    /// Returns `None` if `arguments.id` is not the result of reading a directory.
    pub(crate) fn expand_result(&self, call: &Call, arguments: &ExpandArguments) -> Result<Option<ToolReply>> {
        let id = normalize_id(&arguments.id);
        let Some(state) = load_state(call, id) else { return Ok(None) };
        ensure!(
            [&arguments.lines, &arguments.pattern].into_iter().flatten().all(|text| text.trim().is_empty()),
            "{id} has lines of several files. For lines, read that file with offset and limit; for a pattern, use grep; \
             for the next page, pass only id"
        );
        let (text, details) = match arguments.intent.as_deref().filter(|intent| !intent.trim().is_empty()) {
            Some(intent) => self.read_page(call, state.scope, intent, Progress::default())?,
            None => {
                let newest_id = self.newest_page_ids.lock().get(id).cloned();
                let state = newest_id.and_then(|id| load_state(call, &id)).unwrap_or(state);
                if !state.has_more {
                    return Ok(Some(ToolReply::text("[No more pages; read a file, or give another intent]")));
                }
                let page = self.read_page(call, state.scope, &state.intent, state.progress)?;
                self.newest_page_ids.lock().insert(id.to_owned(), page.1.id.clone());
                page
            }
        };
        record_usage(call, &UsageRecord::new(&call.session.id, "read", &text));
        Ok(Some(create_reply(text, &details)))
    }

    fn read_page(
        &self,
        call: &Call,
        scope: Scope,
        intent: &str,
        progress: Progress,
    ) -> Result<(String, ExcerptDetails)> {
        let mut answer = search(&scope, intent, progress, &call.cancellation)?;
        if !answer.body.is_empty() && scope.base != resolve_path(".", &call.session.cwd) {
            answer.clauses.push(format!("paths are relative to {}", scope.base.display()));
        }
        let mut metadata = OutputMetadata::new(&Request { origin: Origin::File, ..Request::default() });
        (metadata.tool, metadata.notice) = (Some("read".to_owned()), answer.redaction_notice);
        metadata.files = answer.files;
        let state =
            SearchState { scope, intent: intent.to_owned(), progress: answer.progress, has_more: answer.has_more };
        metadata.search_state = Some(serde_json::to_value(state)?);
        // Without a saved page the result is still complete, but it cannot be continued.
        let saved = call.open_output_store().and_then(|store| {
            let id = store.save_with_metadata(&mut Cursor::new(&answer.body), &metadata)?;
            Ok((store.path(&id), id))
        });
        let (saved_path, id) = saved.ok().unzip();
        if let Some(id) = &id {
            self.newest_page_ids.lock().remove(id);
            answer.clauses.extend(answer.has_more.then(|| format!("expand id={id}")));
        }
        let footer = strip_control_sequences(&answer.clauses.join("; ")).replace('\n', " ");
        let text = metadata.prepend_notice(format!("{}[{footer}]", answer.body));
        let details = ExcerptDetails {
            id: id.unwrap_or_default(),
            shown_line_count: answer.shown_line_count,
            total_line_count: answer.total_line_count,
            saved_path,
            files: metadata.files,
            ..ExcerptDetails::default()
        };
        Ok((text, details))
    }
}

fn load_state(call: &Call, id: &str) -> Option<SearchState> {
    serde_json::from_value(call.open_output_store().ok()?.open(id).ok()?.metadata.search_state?).ok()
}

fn create_reply(text: String, details: &ExcerptDetails) -> ToolReply {
    ToolReply { details: json!({ "thresh": details }), ..ToolReply::text(text) }
}
