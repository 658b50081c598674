//! The remaining quota or balance of model providers.
//!
//! [`fetch_report`] queries the requested providers concurrently and parses each response into a [`Quota`]. The
//! resulting [`Report`] renders as text or JSON. [`run_usage_command`] is the `/usage` command.

mod command;
mod providers;
mod quota;
mod report;
mod settings;

pub use command::{describe_feature, fetch_report, list_usage_completions, run_usage_command};
pub use quota::{Amount, Meter, Quota};
pub use report::{ProviderReport, Report};
pub use settings::QuotaSettings;
