//! `thresh deploy`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use thresh_factory::deploy;
use thresh_pi::find_agent_directory;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write Feature Factory's phases as files that you can edit
    ///
    /// Asks for each phase's runtime and model, and writes to ff-phases in Pi's agent directory.
    /// The phases work without this. Deploy them to edit them, or to give each its own model or an ACP agent.
    /// Your edits to a file are never replaced.
    Deploy(Deploy),
}

#[derive(Args)]
pub(super) struct Deploy {
    /// Ask nothing: existing files keep their runtime, and new ones are native
    #[arg(short, long)]
    yes: bool,
    /// Import OpenCode agent files [default: ~/.config/opencode]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = deploy::OPENCODE_DIRECTORY)]
    from: Option<PathBuf>,
    /// List native and ACP models, and write nothing
    #[arg(long)]
    list_models: bool,
    /// List the models that Pi has credentials for
    #[arg(long)]
    list_native_models: bool,
    /// List the ACP agents, starting those that are installed to ask for their models
    #[arg(long)]
    list_acp_models: bool,
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Self::Deploy(Deploy { yes, from, list_models, list_native_models, list_acp_models }) = self;
        let (agent_directory, output) = (find_agent_directory()?, &mut io::stdout().lock());
        if list_models || list_native_models || list_acp_models {
            let native = (list_models || list_native_models).then(|| deploy::list_native_models(output));
            let acp = (list_models || list_acp_models)
                .then(|| deploy::list_acp_models(&agent_directory, list_acp_models, output));
            return native.into_iter().chain(acp).collect::<Result<()>>().map(|()| ExitCode::SUCCESS);
        }
        let mut stdin = io::stdin().lock();
        let input = (!yes).then_some(deploy::AnswerInput { is_terminal: stdin.is_terminal(), reader: &mut stdin });
        let is_success = deploy::deploy_phases(
            &agent_directory,
            from.map(|from| thresh_os::environment::expand_home(&from)).as_deref(),
            input,
            output,
        )?;
        Ok(if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
