//! The [`Host`] that forwards each capability to the adapter.

mod agent_runtime;
pub(crate) mod models;
pub(crate) mod session_requests;
pub(crate) mod session_store;
pub(crate) mod ui;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::select_biased;
use parking_lot::RwLock;
use serde::Serialize;
use serde_json::json;
use thresh_host::credentials::{CredentialQuery, StoredCredential};
use thresh_host::doctor::{DescribeSetup, Setup};
use thresh_host::{Call, Credentials, Host, Session};
use thresh_os::Cancelled;
use ts_rs::TS;

use crate::connection::Connection;
use crate::protocol::{HostMethod, methods};

methods! {
    engine {}
    host {
        "settings/set": SetSetting => (),
    }
}

#[derive(Serialize, TS)]
struct SetSetting {
    section: &'static str,
    key: &'static str,
    value: String,
}

/// Lives as long as the engine, which the adapter ends with the session.
pub(crate) struct PiHost {
    connection: Arc<Connection>,
    session: RwLock<Arc<Session>>,
}

impl PiHost {
    pub(crate) fn new(connection: Arc<Connection>) -> Self {
        Self { connection, session: RwLock::default() }
    }

    /// Stores the session state that arrives with every call.
    pub(crate) fn update_session(&self, session: Arc<Session>) {
        *self.session.write() = session;
    }

    /// Sends a request to the adapter and waits for its response or for the cancellation of `call`.
    fn request<M: HostMethod>(&self, call: &Call, input: &M) -> Result<M::Output> {
        let (id, response) = self.connection.register_request();
        let params = json!({ "call": call.id, "input": input });
        self.connection.send(&json!({ "jsonrpc": "2.0", "id": id, "method": M::NAME, "params": params }));
        let response = select_biased! {
            recv(response) -> response => response?.map_err(|message| anyhow!(message))?,
            recv(call.cancellation.signal()) -> _ => {
                self.connection.unregister_request(id);
                self.connection.send(&json!({ "jsonrpc": "2.0", "method": "cancel", "params": { "id": id } }));
                return Err(Cancelled.into());
            }
        };
        serde_json::from_str(response.get()).with_context(|| format!("invalid response from Pi to {}", M::NAME))
    }

    /// Sends a notification. With `call_id` it goes to that call's handlers, and otherwise to the session's.
    fn send_notification<M: HostMethod<Output = ()>>(&self, call_id: Option<u64>, input: &M) {
        let params = json!({ "call": call_id, "input": input });
        self.connection.send(&json!({ "jsonrpc": "2.0", "method": M::NAME, "params": params }));
    }
}

impl Host for PiHost {
    fn session(&self) -> Arc<Session> {
        self.session.read().clone()
    }

    fn apply_setting(&self, call: &Call, section: &'static str, key: &'static str, value: &str) -> Result<()> {
        self.request(call, &SetSetting { section, key, value: value.into() })
    }

    fn read_user_settings(&self) -> Result<serde_json::Value> {
        crate::user_settings::read_file(&self.session().agent_dir)
    }

    fn write_user_setting(&self, keys: &[&str], value: serde_json::Value) -> Result<()> {
        crate::user_settings::write_value(&self.session().agent_dir, keys, value)
    }

    fn describe_setup(&self, call: &Call) -> Result<Setup> {
        self.request(call, &DescribeSetup {})
    }
}

impl Credentials for PiHost {
    fn read_credential(&self, call: &Call, query: &CredentialQuery) -> Result<StoredCredential> {
        self.request(call, query)
    }
}
