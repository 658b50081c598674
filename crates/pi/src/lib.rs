//! Pi as a host: the only crate that knows the wire protocol of the adapter.
//!
//! [`serve`] reads JSON-RPC 2.0 messages, one per line, and runs each call on a worker thread. The [`Router`] maps a
//! method to a feature's handler, which reaches Pi through `PiHost`. Each module of `routes` lists one feature's
//! methods. `npm run generate` writes `extension/generated/` from those lists, and a test fails when they differ.

mod child;
mod connection;
pub mod credential_files;
#[cfg(test)]
mod declarations;
mod host;
mod log;
mod paths;
mod protocol;
mod router;
mod routes;
mod transport;
#[cfg(test)]
mod typescript;
pub mod user_settings;

pub use child::parse_child_event;
pub use log::install_logger;
pub use paths::find_agent_directory;
pub use protocol::VERSION;
pub use router::Router;
pub use routes::{create_router, list_features};
pub use transport::server::serve;
