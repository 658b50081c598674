//! The feature's state and its handlers.

use anyhow::Result;
use thresh_host::expand::FoldedCall;
use thresh_host::{Call, ToolReply};
use thresh_output::{Request, Source};
use thresh_session::BranchCache;

use crate::directory::DirectoryReader;
use crate::events::{BaselineResult, CuratedResult, PendingToolCall};
use crate::expand::{ExpandArguments, PageCursors, expand_output};
use crate::guard::{FailedEdit, WriteGuard, encode_fingerprint};
use crate::{command_line, tool_result};

/// The state of curation in one session.
#[derive(Default)]
pub struct CurationManager {
    page_cursors: PageCursors,
    directory_reader: DirectoryReader,
    guard: WriteGuard,
}

impl CurationManager {
    /// Returns the excerpt that replaces `baseline`, if any. A failure keeps the baseline and sets `warning`.
    pub fn curate_result(&self, call: &Call, baseline: &BaselineResult) -> CuratedResult {
        let result = tool_result::curate_result(call, baseline);
        let fingerprint = result.replacement.as_ref().and_then(|excerpt| encode_fingerprint(&excerpt.details));
        CuratedResult { fingerprint, ..result }
    }

    /// Returns the part of `source` that `request` needs, or `None` if the caller must print all of `source`.
    /// The usage record names `tool`.
    pub fn curate_stream(
        &self,
        call: &Call,
        source: &mut dyn Source,
        request: &Request,
        tool: &str,
    ) -> Result<Option<String>> {
        command_line::curate_stream(call, source, request, tool)
    }

    /// Answers `intent` from the files under `path`. Returns `None` if `path` is neither a directory nor a glob.
    pub fn read_directory(&self, call: &Call, path: &str, intent: &str) -> Result<Option<ToolReply>> {
        self.directory_reader.read_directory(call, path, intent)
    }

    /// Runs the `expand` tool. `read_folded_call` resolves the id of a folded call.
    pub fn expand_output(
        &self,
        call: &Call,
        arguments: &ExpandArguments,
        read_folded_call: impl FnOnce(&str) -> Result<Option<FoldedCall>>,
    ) -> Result<ToolReply> {
        if let Some(page) = self.directory_reader.expand_result(call, arguments)? {
            return Ok(page);
        }
        expand_output(call, arguments, read_folded_call, &self.page_cursors)
    }

    /// Returns the reason to refuse `pending`, if it would delete lines that Thresh withheld from the model.
    pub fn check_write(&self, call: &Call, pending: &PendingToolCall, branch: &BranchCache) -> Result<Option<String>> {
        self.guard.check_call(call, pending, branch)
    }

    /// Returns the current lines to append to the error of `edit`, if any.
    pub fn explain_failed_edit(&self, call: &Call, edit: &FailedEdit, branch: &BranchCache) -> Result<Option<String>> {
        self.guard.explain_failed_edit(call, edit, branch)
    }
}
