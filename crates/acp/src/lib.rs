//! Runs one turn on an ACP (Agent Client Protocol) agent.
//!
//! An [`Agent`] is an installed program. [`Session::open`] spawns it, and dropping the session kills its process tree.
//! [`Session::prompt`] runs a turn, during which a [`Listener`] receives each [`Update`] and decides each
//! [`PermissionRequest`]. The crate does not depend on Pi, phases or verdicts.

mod agents;
mod connection;
mod session;
mod turn;

pub use agent_client_protocol::v1::schema::ToolKind;
pub use agents::{Agent, DEFAULT_AGENT, agent_names};
pub use session::Session;
pub use turn::{Listener, PermissionRequest, TurnOutcome, Update};
