//! The locations of Pi's files.

use std::path::PathBuf;

use anyhow::{Context, Result};
use thresh_os::environment::read_path_variable;

/// Returns Pi's agent directory for the command line. Inside Pi, use `Session::agent_dir`.
pub fn find_agent_directory() -> Result<PathBuf> {
    read_path_variable("PI_CODING_AGENT_DIR")
        .or_else(|| Some(std::env::home_dir()?.join(".pi").join("agent")))
        .context("no home directory; set PI_CODING_AGENT_DIR")
}
