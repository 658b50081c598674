//! An in-memory host for unit tests.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{AgentRuntime, Call, Credentials, Host, Level, Model, Models, Session, SessionStore, Ui};

#[derive(Default)]
pub struct TestHost {
    pub session: Session,
    pub models: Vec<Model>,
    pub user_settings: Mutex<Value>,
    /// Answers to `select_option`, in order.
    pub selections: Mutex<VecDeque<String>>,
    pub notifications: Mutex<Vec<(Level, String)>>,
}

impl TestHost {
    /// Creates a host whose working directory and agent directory are both `directory`.
    pub fn new(directory: &Path) -> Self {
        let session = Session {
            file: Some(directory.join("session.jsonl")),
            cwd: directory.into(),
            agent_dir: directory.into(),
            active_tools: vec!["expand".into()],
            ..Session::default()
        };
        Self { session, ..Self::default() }
    }

    pub fn create_call(self: &Arc<Self>) -> Call {
        Call::detached(self.clone())
    }
}

impl Host for TestHost {
    fn session(&self) -> Arc<Session> {
        Arc::new(self.session.clone())
    }

    fn read_user_settings(&self) -> Result<Value> {
        Ok(self.user_settings.lock().clone())
    }

    fn write_user_setting(&self, keys: &[&str], value: Value) -> Result<()> {
        *keys.iter().fold(&mut *self.user_settings.lock(), |parent, key| &mut parent[key]) = value;
        Ok(())
    }
}

impl Models for TestHost {
    fn list_models(&self, _call: &Call, provider: Option<&str>) -> Result<Vec<Model>> {
        Ok(self.models.iter().filter(|model| provider.is_none_or(|name| model.provider == name)).cloned().collect())
    }
}

impl Ui for TestHost {
    fn select_option(&self, _call: &Call, _title: &str, _options: &[String]) -> Result<Option<String>> {
        Ok(self.selections.lock().pop_front())
    }

    fn notify(&self, level: Level, message: &str) {
        self.notifications.lock().push((level, message.into()));
    }
}

impl Credentials for TestHost {}
impl SessionStore for TestHost {}
impl AgentRuntime for TestHost {}
