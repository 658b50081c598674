//! `run`, `read`, `curate`, `expand` and `stats`.

use std::ffi::OsString;
use std::io::{ErrorKind, Write, stdin};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::error::ErrorKind::MissingRequiredArgument;
use clap::{Args, Subcommand};
use thresh_curation::{
    CurationManager, ExpandArguments, Stats, capture_output, explain_curation, open_input, spool_input,
};
use thresh_output::{Origin, Request, Source};

use crate::cli_host::CliHost;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run a command, print the lines of its output that you need, and exit with its status
    #[command(after_help = "Example:\n  thresh run --intent 'why does it fail' -- cargo test")]
    Run {
        #[command(flatten)]
        intent: Intent,
        /// The program and its arguments. No shell reads them; for pipes use `sh -c '…'`
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command_line: Vec<OsString>,
    },
    /// Print the lines of a file or a directory that you need
    #[command(
        after_help = "Examples:\n  thresh read src/server.rs --intent 'where requests time out'\n  thresh read . --intent 'callers of parse_url'"
    )]
    Read {
        /// A file, a directory, a quoted glob, or - for standard input
        path: PathBuf,
        /// What you need, in your own words. Without it, a directory gives its map
        #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
        intent: Option<String>,
        /// Say on standard error why the text was cut or left whole
        #[arg(long)]
        explain: bool,
    },
    /// Print the lines of standard input that you need
    #[command(
        after_help = "An empty value means unknown.\n\nExample:\n  thresh curate --intent 'the first error' < build.log"
    )]
    Curate {
        #[command(flatten)]
        intent: Intent,
        /// The file that the input came from, which tells its kind
        #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        path: String,
        /// The command that printed the input
        #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        command: String,
        /// That command's exit code
        #[arg(long, value_name = "N", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        exit_code: String,
    },
    /// Print more of an earlier output, without running anything again
    Expand {
        /// The id in the last line of an excerpt
        id: String,
        /// Such as 29, 120-180 or 5-9,40-. With no option, the first page is printed
        #[arg(long, value_name = "A-B", conflicts_with = "intent")]
        lines: Option<String>,
        /// Print the lines that match this regular expression, within --lines if given
        #[arg(long, value_name = "REGEX", conflicts_with = "intent", allow_hyphen_values = true)]
        pattern: Option<String>,
        /// What you need this time
        #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
        intent: Option<String>,
    },
    /// Show what curation saved and cost
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Show this Pi session too [default: $PI_SESSION_ID]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
}

#[derive(Args)]
pub(super) struct Intent {
    /// What you need from the text, in your own words
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    intent: String,
    /// Say on standard error why the text was cut or left whole
    #[arg(long)]
    explain: bool,
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        let output = &mut crate::output::open_stdout();
        match self {
            Self::Run { intent: Intent { intent, explain }, command_line } => {
                return run_program(&intent, explain, &command_line, output);
            }
            Self::Read { path, intent, explain } => {
                let name = path.to_string_lossy();
                if path != *"-"
                    && (path.is_dir() || !path.exists())
                    && let Some(reply) = CurationManager::default().read_directory(
                        &CliHost::create_call()?,
                        &name,
                        intent.as_deref().unwrap_or_default(),
                    )?
                {
                    writeln!(output, "{}", reply.text)?;
                    return Ok(ExitCode::SUCCESS);
                }
                let Some(intent) = intent else {
                    clap::Error::raw(MissingRequiredArgument, "--intent <TEXT> is required for a file\n").exit()
                };
                let request =
                    Request { intent: &intent, path: Some(&name), origin: Origin::File, ..Request::default() };
                print_excerpt(&mut open_input(&path)?, &request, "read", explain, output)?;
            }
            Self::Curate { intent: Intent { intent, explain }, path, command, exit_code } => {
                let (path, command) = (filter_blank(&path), filter_blank(&command));
                let exit_code =
                    filter_blank(&exit_code).map(str::parse).transpose().context("--exit-code takes a number")?;
                let origin = if path.is_some() && command.is_none() { Origin::File } else { Origin::Command };
                let request = Request { intent: &intent, path, command, exit_code, origin, ..Request::default() };
                print_excerpt(&mut spool_input(stdin().lock())?, &request, "curate", explain, output)?;
            }
            Self::Expand { id, lines, pattern, intent } => {
                let (call, arguments) = (CliHost::create_call()?, ExpandArguments { id, lines, pattern, intent });
                let reply = CurationManager::default().expand_output(&call, &arguments, |_| Ok(None))?;
                writeln!(output, "{}", reply.text)?;
            }
            Self::Stats { json, session } => {
                // Needs no settings, so it works while `settings.json` is invalid.
                let session_id = session.or_else(|| thresh_os::environment::read_variable("PI_SESSION_ID"));
                let stats = Stats::read(&thresh_pi::find_agent_directory()?, session_id.as_deref())?;
                writeln!(output, "{}", if json { serde_json::to_string_pretty(&stats)? } else { stats.to_string() })?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn filter_blank(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|value| !value.is_empty())
}

/// Prints the part of `source` that `request` needs, or all of `source` if curation is skipped or fails.
fn print_excerpt(
    source: &mut dyn Source,
    request: &Request,
    tool: &str,
    explain: bool,
    output: &mut impl Write,
) -> Result<()> {
    let curate = |call| {
        if explain {
            eprintln!("thresh: {}", explain_curation(&call, source, request)?);
        }
        CurationManager::default().curate_stream(&call, source, request, tool)
    };
    match CliHost::create_call().and_then(curate) {
        Ok(Some(text)) => return Ok(output.write_all(text.as_bytes())?),
        Ok(None) => {}
        Err(error) => eprintln!("thresh: nothing is left out: {error:#}"),
    }
    source.rewind()?;
    std::io::copy(source, output)?;
    Ok(())
}

fn run_program(intent: &str, explain: bool, command_line: &[OsString], output: &mut impl Write) -> Result<ExitCode> {
    let (mut source, exit_code) = match capture_output(&command_line[0], &command_line[1..]) {
        Ok(captured) => captured,
        Err(error) => {
            eprintln!("thresh: cannot run {}: {error}", command_line[0].display());
            // POSIX shells use 127 for "not found" and 126 for "not executable".
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    let arguments: Vec<_> = command_line.iter().map(|argument| argument.to_string_lossy()).collect();
    let command = shlex::try_join(arguments.iter().map(AsRef::as_ref))?;
    let request = Request { intent, command: Some(&command), exit_code: Some(exit_code), ..Request::default() };
    match print_excerpt(&mut source, &request, "run", explain, output) {
        Err(error) if !crate::is_closed_pipe(&error) => Err(error),
        _ => Ok(ExitCode::from(u8::try_from(exit_code).unwrap_or(u8::MAX))),
    }
}
