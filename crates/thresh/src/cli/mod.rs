//! The subcommands, one module for each feature.

mod curation;
mod factory;
mod page;
mod quota;
mod web;

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use thresh_output::retention;
use thresh_pi::find_agent_directory;

/// Keeps a coding agent's session small and cheap without losing anything.
#[derive(Parser)]
#[command(name = "thresh", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Curation(curation::Command),
    #[command(flatten)]
    Web(web::Command),
    #[command(flatten)]
    Page(page::Command),
    #[command(flatten)]
    Quota(quota::Command),
    #[command(flatten)]
    Factory(factory::Command),
    /// Check how Thresh is set up in Pi, and exit with 1 on a problem
    Doctor,
    /// Delete all saved outputs, finished subagent runs and review diffs
    Purge,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(thresh completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Run the engine on standard input and output (Pi does this)
    Serve,
}

impl Cli {
    pub(crate) fn run(self) -> Result<ExitCode> {
        if matches!(
            self.command,
            Command::Quota(_) | Command::Web(web::Command::Search { .. } | web::Command::Fetch { .. })
        ) {
            crate::doctor::check_user_settings().iter().for_each(|notice| crate::print_error(notice));
        }
        // The engine takes the agent directory from its first call.
        if !matches!(self.command, Command::Serve)
            && let Ok(agent_directory) = find_agent_directory()
        {
            thresh_pi::install_logger(&agent_directory);
        }
        // The engine has its own sweeper, and `page` runs once for each fetch.
        let should_sweep =
            !matches!(self.command, Command::Serve | Command::Purge | Command::Completions { .. } | Command::Page(_));
        std::thread::scope(|scope| {
            if should_sweep {
                scope.spawn(|| crate::cli_host::CliHost::create_call()?.remove_expired_outputs());
            }
            self.run_command()
        })
    }

    fn run_command(self) -> Result<ExitCode> {
        match self.command {
            Command::Curation(command) => command.run(),
            Command::Web(command) => command.run(),
            Command::Page(command) => command.run(),
            Command::Quota(command) => command.run(),
            Command::Factory(command) => command.run(),
            Command::Doctor => {
                let (report, is_healthy) = crate::doctor::run_doctor()?;
                writeln!(stdout(), "{}", thresh_text::terminal::strip_control_sequences(&report))?;
                Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
            Command::Purge => {
                writeln!(stdout(), "{}", retention::purge(&find_agent_directory()?)?)?;
                Ok(ExitCode::SUCCESS)
            }
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "thresh", &mut script);
                stdout().write_all(&script)?;
                Ok(ExitCode::SUCCESS)
            }
            Command::Serve => {
                crate::serve::run();
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
