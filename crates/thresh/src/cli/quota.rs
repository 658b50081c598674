use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::cli_host::CliHost;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show how much of a provider's plan or balance is used
    Usage {
        /// A provider, or "all" for every one with a credential [default: Pi's default provider if it has a quota, else all]
        provider: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Self::Usage { provider, json } = self;
        let report = thresh_quota::fetch_report(&CliHost::create_call()?, provider.as_deref())?;
        writeln!(stdout(), "{}", if json { serde_json::to_string_pretty(&report)? } else { report.to_string() })?;
        Ok(ExitCode::from(u8::from(report.providers.iter().any(|entry| entry.error.is_some()))))
    }
}
