//! Delegation of tasks to child agents.
//!
//! [`Subagents::run_tool`] parses the tool's arguments into a `Request` and resolves each step to a `Job` before any
//! run starts. The scheduler acquires a child for each job, from the `WarmProcessPool` if possible. A `Run` is the state
//! machine that maps the child's events to commands and to exactly one `Outcome`, which `report` formats.
//!
//! Each call's scheduler has its own thread, so a foreground call differs from a background one only in waiting for it.
//! A `RunHandle` writes the final state to the `RunStore`, where `delivery` finds the results that the session lacks.

mod actions;
mod agents;
mod command;
mod configuration;
mod delivery;
mod details;
mod dialog;
mod feature;
mod grant;
mod handle;
mod history;
mod job;
mod launch;
mod plan;
mod reply;
mod report;
mod request;
mod run;
mod scheduler;
mod semaphore;
mod settings;
mod shortcuts;
mod state;
mod store;
mod supervisor;
mod truncation;
mod warm_pool;
mod workspace;
mod worktrees;

pub use agents::describe_tool;
pub use command::COMMAND_ACTIONS;
pub use configuration::{diagnose_configuration, format_configuration};
pub use delivery::BackgroundStatus;
pub use details::{RunsView, SubagentDetails};
pub use feature::describe_feature;
pub use request::Arguments;
pub use settings::SubagentsSettings;
pub use shortcuts::{SHORTCUT_SEPARATOR, expand_shortcut};
pub use state::Subagents;
