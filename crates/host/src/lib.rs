//! The boundary between features and the program that runs them.
//!
//! A feature receives a [`Call`] and reaches the outside only through its [`Host`], which combines [`Models`],
//! [`Credentials`], [`Ui`], [`SessionStore`] and [`AgentRuntime`]. Pi and the command line are two hosts, and unit
//! tests use [`testing::TestHost`]. The default methods of each trait describe a host that lacks the capability.

pub mod agent_runtime;
mod call;
pub mod context;
pub mod credentials;
pub mod definitions;
pub mod doctor;
pub mod expand;
mod feature;
pub mod models;
mod output_store;
mod search_pin;
mod session;
pub mod session_store;
mod settings;
pub mod testing;
pub mod tool_results;
mod ui;

use std::sync::Arc;

pub use agent_runtime::AgentRuntime;
use anyhow::{Result, bail};
pub use call::Call;
pub use credentials::Credentials;
pub use feature::*;
pub use models::Models;
pub use output_store::OutputSweeper;
pub use search_pin::SearchPin;
pub use session::*;
pub use session_store::SessionStore;
pub use settings::{Settings, read_settings};
pub use ui::*;

/// The program that runs the features. One host lives as long as its session.
pub trait Host: Models + Credentials + Ui + SessionStore + AgentRuntime + Send + Sync {
    /// Returns the latest known state of the session.
    fn session(&self) -> Arc<Session>;

    /// Applies `thresh.<section>.<key>` to the running session. Pi rereads its settings file only on `/reload`.
    fn apply_setting(&self, _call: &Call, _section: &'static str, _key: &'static str, _value: &str) -> Result<()> {
        Ok(())
    }

    /// Reads the user's whole settings file, without project overrides.
    fn read_user_settings(&self) -> Result<serde_json::Value> {
        Ok(serde_json::json!({}))
    }

    /// Stores `value` at the key path `keys` in the user's settings file.
    fn write_user_setting(&self, _keys: &[&str], _value: serde_json::Value) -> Result<()> {
        bail!("this host has no settings file")
    }

    fn describe_setup(&self, _call: &Call) -> Result<doctor::Setup> {
        bail!("this host has no extensions")
    }
}
