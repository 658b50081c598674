use std::io::{Write, stdin, stdout};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use thresh_host::Usage;
use thresh_text::terminal::strip_control_sequences;
use thresh_web::convert;

use crate::cli_host::CliHost;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Search the web
    Search {
        /// What to search for
        #[arg(required = true)]
        query: Vec<String>,
        /// The backend to ask, or "auto" [default: thresh.web.provider in Pi's settings]
        #[arg(long, value_name = "NAME")]
        provider: Option<String>,
    },
    /// Print the part of a web page, PDF or text that an intent needs
    Fetch {
        /// An http or https URL
        url: String,
        /// What you need from it; without one, its start is printed
        #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
        intent: Option<String>,
    },
    #[command(name = convert::SUBCOMMAND, hide = true)]
    Convert,
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        let usage = &mut Usage::default();
        let text = match self {
            Self::Search { query, provider } => {
                thresh_web::search_web(&CliHost::create_call()?, &query.join(" "), provider.as_deref(), usage)?
            }
            Self::Fetch { url, intent } => {
                thresh_web::fetch_url(&CliHost::create_call()?, &url, &intent.unwrap_or_default(), usage)?.text
            }
            Self::Convert => return convert::serve(stdin().lock(), stdout()).map(|()| ExitCode::SUCCESS),
        };
        writeln!(stdout(), "{}", strip_control_sequences(&text))?;
        Ok(ExitCode::SUCCESS)
    }
}
