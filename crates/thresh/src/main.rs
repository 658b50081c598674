//! The `thresh` program: the command line, and the engine that Pi's adapter starts.

mod cli;
mod cli_host;
mod doctor;
mod output;
mod serve;
#[cfg(test)]
mod tests;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match cli::Cli::parse().run() {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            print_error(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn print_error(message: &str) {
    eprintln!("thresh: {}", thresh_text::terminal::strip_control_sequences(message));
}

/// Returns true if the reader of stdout, such as `head`, has closed the pipe.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
