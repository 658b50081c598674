//! The workflow from a request to a reviewed change.
//!
//! The host passes each [`WorkflowEvent`] to [`run_step`] and executes the [`WorkflowActions`] that it returns. A step
//! loads the state from the session's record and advances the pure state machine in `machine`, so the crate holds no
//! state between calls. The actions may start a phase's prompt or [`run_check`], whose result is the next event.
//!
//! [`verdict`] parses a phase's final message, [`run_acp_prompt`] runs a phase on an ACP agent, and [`deploy`] writes
//! the [`phases`] to files that the user can edit.

mod acp_turn;
mod agent_config;
mod change;
mod check;
mod command;
mod criteria;
mod deduplication;
pub mod deploy;
mod doctor;
mod machine;
mod messages;
pub mod phases;
mod policy;
mod prompt;
mod read_only;
mod record;
mod reply;
mod report;
mod settings;
mod step;
#[cfg(test)]
mod testing;
pub mod verdict;

pub use acp_turn::run_acp_prompt;
pub use check::run_check;
pub use command::{describe_feature, list_subcommands};
pub use doctor::diagnose_phases;
pub use messages::*;
pub use phases::list_phase_names;
pub use settings::FactorySettings;
pub use step::run_step;
