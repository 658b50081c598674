//! One request to a feature.

use std::sync::Arc;

use anyhow::Result;
use thresh_os::CancellationToken;

use crate::{Host, Session, Settings, read_settings};

/// A request from a host. It adds an id and a cancellation token to the host, which outlives it.
#[derive(Clone)]
pub struct Call {
    pub host: Arc<dyn Host>,
    /// The host's session when the call began.
    pub session: Arc<Session>,
    /// `None` for work that no request of the host waits for.
    pub id: Option<u64>,
    /// Fires on Esc, on the host's timeout and when the host exits.
    pub cancellation: CancellationToken,
}

impl Call {
    /// Creates a call that belongs to no request, so it can reach `host` for as long as the session lasts.
    pub fn detached(host: Arc<dyn Host>) -> Self {
        Self { session: host.session(), host, id: None, cancellation: CancellationToken::new() }
    }

    /// Returns this call with another token, for a wait that ends on its own signal.
    pub fn with_cancellation(&self, cancellation: &CancellationToken) -> Self {
        Self { cancellation: cancellation.clone(), ..self.clone() }
    }

    pub fn read_settings<S: Settings>(&self) -> Result<S> {
        read_settings(&self.session.settings)
    }

    /// Reads a section of the user's settings, without project overrides.
    pub fn read_user_settings<S: Settings>(&self) -> Result<S> {
        read_settings(&self.host.read_user_settings()?["thresh"])
    }
}
