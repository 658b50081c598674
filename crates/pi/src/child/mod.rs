//! Child Pi processes in RPC mode: their command line, their commands and their events.

mod commands;
mod events;
mod launcher;
pub(crate) mod messages;
mod process;
mod program;
mod tools;

pub use events::parse_child_event;
pub(crate) use launcher::PiLauncher;
