//! [`SessionStore`] through Pi's session manager.

use anyhow::Result;
use thresh_host::SearchPin;
use thresh_host::context::{BranchUpdate, ReadBranch, ReadToolCall, ToolCallRecord};
use thresh_host::expand::PageCursor;
use thresh_host::tool_results::LogPage;
use thresh_host::{Call, SessionStore};

use super::PiHost;
use super::session_requests::{ApplyResultHooks, FindPageCursor, ReadLog};

#[derive(serde::Serialize, ts_rs::TS)]
pub(crate) struct ReadSearchPin;

impl SessionStore for PiHost {
    fn read_branch(&self, call: &Call, request: &ReadBranch) -> Result<BranchUpdate> {
        self.request(call, request)
    }

    fn read_tool_call(&self, call: &Call, request: &ReadToolCall) -> Result<ToolCallRecord> {
        self.request(call, request)
    }

    fn read_log(&self, call: &Call, start_index: usize) -> Result<LogPage> {
        self.request(call, &ReadLog { start: start_index })
    }

    fn find_page_cursor(&self, call: &Call, output_id: &str) -> Result<Option<PageCursor>> {
        self.request(call, &FindPageCursor { id: output_id.to_owned() })
    }

    fn apply_result_hooks(&self, call: &Call, text: &str) -> Result<String> {
        self.request(call, &ApplyResultHooks { text: text.to_owned() })
    }

    fn read_search_pin(&self, call: &Call) -> Result<Option<SearchPin>> {
        self.request(call, &ReadSearchPin)
    }

    fn write_search_pin(&self, call: &Call, pin: &SearchPin) -> Result<()> {
        self.request(call, pin)
    }
}
