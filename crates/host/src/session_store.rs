//! Access to the entries of the host's session.

use std::path::Path;

use anyhow::{Result, bail};
use thresh_session::cache::EntrySource;

use crate::Call;
use crate::context::{BranchUpdate, ReadBranch, ReadToolCall, ToolCallRecord};
use crate::expand::PageCursor;
use crate::search_pin::SearchPin;
use crate::tool_results::LogPage;

pub trait SessionStore {
    fn read_branch(&self, _call: &Call, _request: &ReadBranch) -> Result<BranchUpdate> {
        bail!("this host has no session")
    }

    fn read_tool_call(&self, _call: &Call, _request: &ReadToolCall) -> Result<ToolCallRecord> {
        bail!("this host has no session")
    }

    /// Reads one page of the entries of all branches, from index `start_index`.
    fn read_log(&self, _call: &Call, _start_index: usize) -> Result<LogPage> {
        bail!("this host has no session")
    }

    /// Finds the newest result on the active branch that set the pagination position of `output_id`.
    fn find_page_cursor(&self, _call: &Call, _output_id: &str) -> Result<Option<PageCursor>> {
        Ok(None)
    }

    /// Passes `text` through the `tool_result` hooks of other extensions, so that a curator model receives nothing that
    /// they would hide from the main model.
    fn apply_result_hooks(&self, _call: &Call, _text: &str) -> Result<String> {
        bail!("this host has no session")
    }

    fn read_search_pin(&self, _call: &Call) -> Result<Option<SearchPin>> {
        Ok(None)
    }

    fn write_search_pin(&self, _call: &Call, _pin: &SearchPin) -> Result<()> {
        bail!("this host has no session")
    }
}

impl EntrySource for Call {
    fn cwd(&self) -> &Path {
        &self.session.cwd
    }

    fn fetch_entries(&self, known_id: Option<String>) -> Result<BranchUpdate> {
        self.host.read_branch(self, &ReadBranch { known_id })
    }
}
