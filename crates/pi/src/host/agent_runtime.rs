//! [`AgentRuntime`] with child Pi processes.

use anyhow::Result;
use thresh_host::agent_runtime::{AgentLauncher, DraftCalls, RunsEntry, SessionRuns};
use thresh_host::{AgentRuntime, Call};

use super::PiHost;
use crate::child::PiLauncher;
use crate::child::messages::{ListExtensions, ReadConversation, ReadDraft, ReadParent, ReadSessionRuns};

impl AgentRuntime for PiHost {
    fn create_launcher(&self, call: &Call, has_other_directories: bool) -> Result<Box<dyn AgentLauncher>> {
        let mut launcher = PiLauncher::new(self.request(call, &ReadParent {})?, call.session.cwd.clone());
        if has_other_directories {
            launcher.load_project_extensions(&call.session.agent_dir, || self.request(call, &ListExtensions {}))?;
        }
        Ok(Box::new(launcher))
    }

    fn record_runs(&self, _call: &Call, entry: &RunsEntry) {
        self.send_notification(None, entry);
    }

    fn read_session_runs(&self, call: &Call) -> Result<SessionRuns> {
        self.request(call, &ReadSessionRuns {})
    }

    fn read_conversation(&self, call: &Call) -> Result<Vec<serde_json::Value>> {
        self.request(call, &ReadConversation {})
    }

    fn read_draft_calls(&self, call: &Call) -> Result<DraftCalls> {
        self.request(call, &ReadDraft {})
    }
}
