use std::fs::File;
use std::io::{Read, Write, stdin, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Subcommand;
use thresh_page::pdf;
use thresh_text::terminal::strip_control_sequences;

use crate::cli_host::CliHost;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Print the main content of a saved web page as Markdown, or the text of a PDF
    Page {
        /// An HTML or PDF file, or - for standard input
        file: PathBuf,
        /// The address that the page came from, to make its links absolute
        #[arg(long)]
        url: Option<String>,
    },
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Command::Page { file, url } = self;
        let bytes = read_input(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let text = if pdf::is_pdf(&bytes) {
            thresh_web::convert::read_pdf(&CliHost::create_call()?, &bytes)?
        } else {
            // HTML is read in this process, which is faster than a child, so a thread enforces the limits.
            std::thread::spawn(|| {
                thresh_page::preload_models();
                eprintln!("thresh: {}", thresh_web::convert::wait_for_page_limit(CliHost::create_call().ok().as_ref()));
                std::process::exit(1);
            });
            let page = thresh_page::extract(&bytes, None, url.as_deref())?;
            if page.has_scripted_content {
                eprintln!("thresh: {}", thresh_page::SCRIPT_NOTICE);
            }
            page.markdown
        };
        writeln!(stdout(), "{}", strip_control_sequences(&text))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Reads at most one byte more than the size limit, so that extraction rejects an oversized `file`.
fn read_input(file: &Path) -> std::io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if file == "-" { Box::new(stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(thresh_page::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
