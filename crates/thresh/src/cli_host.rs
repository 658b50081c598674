//! The command line as a [`Host`]. It reads Pi's files, and has no Pi process, session or user interface.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use thresh_host::credentials::{CredentialQuery, StoredCredential};
use thresh_host::{AgentRuntime, Call, Credentials, Host, Models, Session, SessionStore, Ui};

pub(crate) struct CliHost {
    session: Arc<Session>,
    /// The user's whole `settings.json`.
    user_settings: Value,
}

impl CliHost {
    /// Creates the call for a subcommand. Reads only `settings.json`, and fails if that is not valid JSON.
    pub(crate) fn create_call() -> Result<Call> {
        let agent_dir = thresh_pi::find_agent_directory()?;
        let user_settings = thresh_pi::user_settings::read_file(&agent_dir)?;
        let session = Session {
            id: thresh_os::environment::read_variable("PI_SESSION_ID").unwrap_or_default(),
            // Saved outputs go to the persistent store, so that a later `thresh expand` finds them.
            output_directory: Some(agent_dir.join("thresh").join("originals")),
            active_tools: vec!["expand".into()],
            cwd: std::env::current_dir().unwrap_or_default(),
            settings: user_settings["thresh"].clone(),
            agent_dir,
            ..Session::default()
        };
        Ok(Call::detached(Arc::new(Self { session: Arc::new(session), user_settings })))
    }
}

impl Host for CliHost {
    fn session(&self) -> Arc<Session> {
        self.session.clone()
    }

    fn read_user_settings(&self) -> Result<Value> {
        Ok(self.user_settings.clone())
    }
}

impl Credentials for CliHost {
    fn read_credential(&self, _call: &Call, query: &CredentialQuery) -> Result<StoredCredential> {
        thresh_pi::credential_files::read_credential(&self.session.agent_dir, query)
    }

    fn get_default_provider(&self) -> Option<&str> {
        self.user_settings["defaultProvider"].as_str()
    }

    fn get_proxy_setting(&self) -> Option<&str> {
        self.user_settings["httpProxy"].as_str()
    }
}

impl Models for CliHost {}
impl Ui for CliHost {}
impl SessionStore for CliHost {}
impl AgentRuntime for CliHost {}
