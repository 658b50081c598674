//! The `expand` tool.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use thresh_host::expand::{ExcerptDetails, FOLDED_ID_PREFIX, FoldedCall};
use thresh_host::{Call, Session, ToolReply};
use thresh_os::paths::resolve_path;
use thresh_output::{
    Excerpt, ExpandRequest, LineNumbering, Origin, OutputMetadata, Position, Request, StoredOutput, derive_hints,
    select_preview,
};
use thresh_text::tokens::estimate_tokens;

use crate::search_root::find_search_root;
use crate::tool_result::resolve_source_files;
use crate::usage_log::{UsageRecord, record_usage};

const MAX_CURSOR_COUNT: usize = 64;

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct ExpandArguments {
    pub id: String,
    /// e.g. 120-180
    pub lines: Option<String>,
    /// Regex
    pub pattern: Option<String>,
    pub intent: Option<String>,
}

/// The start of the next page of recently expanded outputs, newest first.
///
/// The session stores that position too, but not for the calls of a script, and not yet for those of the current reply.
#[derive(Default)]
pub(crate) struct PageCursors(Mutex<VecDeque<CachedCursor>>);

struct CachedCursor {
    output_id: String,
    /// The session entry that this cursor supersedes. A newer entry or another branch invalidates the cursor.
    base_entry_id: Option<String>,
    next_page: Position,
}

impl PageCursors {
    /// Returns the requested excerpt, and the start of the next page if this call changes it.
    fn read_excerpt(
        &self,
        call: &Call,
        id: &str,
        output: &mut StoredOutput,
        arguments: &ExpandArguments,
    ) -> Result<(Excerpt, Option<Position>)> {
        let ExpandArguments { lines, pattern, intent, .. } = arguments;
        let request = ExpandRequest::new(lines.as_deref(), pattern.as_deref(), intent.as_deref(), Position::START);
        let is_page = matches!(request, ExpandRequest::Page(_));
        let selected = match (!is_page).then(|| output.expand(&request)).transpose()? {
            Some(excerpt) if excerpt.next().is_none() => return Ok((excerpt, None)),
            selected => selected,
        };
        let stored = call.host.find_page_cursor(call, id)?;
        let stored_page =
            stored.as_ref().and_then(|cursor| cursor.next_page).map(|(line, byte)| Position { line, byte });
        let base_entry_id = stored.map(|cursor| cursor.entry_id);
        let mut cursors = self.0.lock();
        let cached = cursors.iter().find(|cursor| cursor.output_id == id);
        let cached_page = cached.filter(|cursor| cursor.base_entry_id == base_entry_id).map(|cursor| cursor.next_page);
        let page = ExpandRequest::Page(cached_page.or(stored_page).unwrap_or(Position::START));
        let excerpt = selected.map_or_else(|| output.expand(&page), Ok)?;
        let next_page = excerpt.next().unwrap_or(Position::START);
        cursors.push_front(CachedCursor { output_id: id.to_owned(), base_entry_id, next_page });
        cursors.truncate(MAX_CURSOR_COUNT);
        Ok((excerpt, Some(next_page)))
    }
}

pub(crate) fn expand_output(
    call: &Call,
    arguments: &ExpandArguments,
    read_folded_call: impl FnOnce(&str) -> Result<Option<FoldedCall>>,
    cursors: &PageCursors,
) -> Result<ToolReply> {
    let id = normalize_id(&arguments.id);
    let mut output = open_output(call, id, read_folded_call)?;
    let (excerpt, next_page) = cursors.read_excerpt(call, id, &mut output, arguments)?;
    let text = output.render(&excerpt, id);
    if let Some(tool) = &output.metadata.tool {
        record_usage(call, &UsageRecord::from_expansion(&call.session.id, tool, &text));
    }
    // The savings of folding account for the expansion of a folded call.
    let saved_tokens = (!id.starts_with(FOLDED_ID_PREFIX)).then(|| -(estimate_tokens(&text) as i64));
    let notice_line_count = text.lines().position(|line| line.starts_with("@@ ")).unwrap_or(0);
    let intent = arguments.intent.as_deref().unwrap_or_default();
    let details = ExcerptDetails {
        id: id.to_owned(),
        shown_line_count: excerpt.shown_line_count(),
        total_line_count: excerpt.total_line_count(),
        saved_path: output.path,
        files: output.metadata.files,
        next_page: next_page.map(|position| (position.line, position.byte)),
        shown_ranges: None,
        preview_indices: Some((0..notice_line_count).chain(select_preview(&text, notice_line_count, intent)).collect()),
        saved_tokens,
    };
    Ok(ToolReply { details: json!({ "thresh": details }), ..ToolReply::text(text) })
}

/// Returns `lines` of the output `id`, or its first page. Neither the usage log nor the model's page cursor changes.
pub fn read_output(
    call: &Call,
    id: &str,
    lines: Option<&str>,
    read_folded_call: impl FnOnce(&str) -> Result<Option<FoldedCall>>,
) -> Result<String> {
    let id = normalize_id(id);
    let mut output = open_output(call, id, read_folded_call)?;
    let excerpt = output.expand(&ExpandRequest::new(lines, None, None, Position::START))?;
    Ok(output.render(&excerpt, id))
}

/// Accepts an id that was copied together with the surrounding text of a footer.
pub(crate) fn normalize_id(id: &str) -> &str {
    id.trim().trim_start_matches("id=").trim_end_matches(']')
}

fn open_output(
    call: &Call,
    id: &str,
    read_folded_call: impl FnOnce(&str) -> Result<Option<FoldedCall>>,
) -> Result<StoredOutput> {
    if !id.starts_with(FOLDED_ID_PREFIX) {
        return call.open_output_store()?.open(id);
    }
    let folded = read_folded_call(id)?
        .with_context(|| format!("there is no folded call {id}; such an id works only inside its own Pi session"))?;
    Ok(open_folded_call(folded, &call.session))
}

fn open_folded_call(folded: FoldedCall, session: &Session) -> StoredOutput {
    let cwd = &session.cwd;
    let FoldedCall { heading, text, path, first_line, command, timestamp_ms } = folded;
    let analysis = command.as_deref().map(thresh_shell::analyze);
    let hints = analysis.as_ref().map(derive_hints).unwrap_or_default();
    let content_path = path.as_deref().filter(|_| heading.is_some());
    let is_verbatim = content_path.is_some() && first_line.is_some() && analysis.is_none();
    let mut metadata = OutputMetadata::new(&Request { path: content_path, origin: Origin::File, ..Request::default() });
    metadata.files.extend(path.map(|path| resolve_path(&path, cwd)));
    if let Some(analysis) = &analysis {
        metadata.files.extend(resolve_source_files(analysis, cwd));
        // `resolve_source_files` omits a file that was deleted after the call.
        let has_content = first_line.is_some() || hints.numbering != LineNumbering::FromStart;
        if has_content && metadata.files.is_empty() && !analysis.has_unidentified_source {
            metadata.files.extend(analysis.source_files.iter().map(|file| file.to_path(cwd)));
        }
    }
    metadata.search_root = find_search_root(&mut std::io::Cursor::new(&text), analysis.as_ref(), None, cwd);
    metadata.notice = heading;
    let shows_file_content = !metadata.files.is_empty() || hints.numbering != LineNumbering::FromStart;
    // The timestamp is truncated to milliseconds, and a file may have been written within that millisecond.
    let created_at =
        timestamp_ms.and_then(|ms| SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(ms.saturating_add(1))));
    let numbering = LineNumbering::new(first_line, shows_file_content);
    StoredOutput::from_text(text, metadata, numbering, created_at, is_verbatim, session.size_limits())
}

/// Deletes the outputs of a session without a session file if `is_exiting`, or else leaves them for the next engine.
pub fn release_temporary_outputs(call: &Call, is_exiting: bool) -> Result<()> {
    // Registers the directory, which an earlier engine of this Pi process may have filled.
    call.open_output_store()?;
    match is_exiting {
        true => thresh_output::remove_temporary(),
        false => thresh_output::keep_temporary(),
    }
    Ok(())
}
