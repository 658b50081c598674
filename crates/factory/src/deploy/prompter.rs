//! The interactive prompts of `thresh deploy`.

use std::io::{BufRead, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use thresh_acp::{Agent, DEFAULT_AGENT, agent_names};
use thresh_text::terminal::strip_control_sequences;

use super::file::PhaseFile;
use super::listing::NativeCatalog;
use crate::phases::{AcpFormat, Runtime, get_acp_target};

/// The input that removes the `model` key.
const NO_MODEL: &str = "inherit";

/// The source of the answers.
pub struct AnswerInput<'a> {
    pub reader: &'a mut dyn BufRead,
    /// If false, a repeated prompt would consume the answer to the next one.
    pub is_terminal: bool,
}

pub(super) struct Prompter<'a> {
    input: AnswerInput<'a>,
    output: &'a mut dyn Write,
    catalog: &'a NativeCatalog,
}

/// A known agent is valid even if it is not installed yet.
fn find_agent_problem(spec: &str) -> Option<String> {
    let is_known = agent_names().any(|name| name.eq_ignore_ascii_case(spec));
    Agent::find(spec, Path::new(".")).err().filter(|_| !is_known).map(|error| format!("{error:#}"))
}

impl<'a> Prompter<'a> {
    pub(super) fn start(
        input: AnswerInput<'a>,
        output: &'a mut (dyn Write + '_),
        catalog: &'a NativeCatalog,
    ) -> Result<Self> {
        writeln!(
            output,
            "Enter keeps the value in brackets. The model `{NO_MODEL}` is the session's, or the agent's own."
        )?;
        writeln!(output, "`thresh deploy --list-models` shows the others.")?;
        Ok(Self { input, output, catalog })
    }

    /// Prompts for the settings of phase `name`, and writes only the changed keys to `file`.
    pub(super) fn configure_phase(&mut self, name: &str, file: &mut PhaseFile) -> Result<()> {
        let phase = file.parse()?;
        let acp = get_acp_target(&phase);
        writeln!(
            self.output,
            "\n{}",
            strip_control_sequences(format!("{name}: {}", phase.description).trim_end_matches([':', ' ']))
        )?;
        let previous = if acp.is_some() { "acp" } else { "native" };
        let runtime = self.read_choice("runtime", ["native", "acp"], previous)?;
        // A `model` with the ACP provider's prefix implies the runtime, and is rewritten below.
        if runtime != previous || acp.is_some() && phase.keys.runtime != Runtime::Acp {
            file.set_key("runtime", Some(runtime));
        }
        // The model is reset when the runtime or the agent changes.
        let mut model = phase.model.as_deref().filter(|_| runtime == previous);
        if runtime == "acp" {
            let (old_agent, old_model) =
                acp.unwrap_or((phase.keys.acp_agent.as_deref().unwrap_or(DEFAULT_AGENT), None));
            let agent = self.read_checked_answer(
                "agent (claude, codex, gemini, pi, ... or a command)",
                old_agent,
                find_agent_problem,
            )?;
            model = old_model.filter(|_| agent == old_agent);
            if phase.keys.acp_agent.as_ref() != Some(&agent) {
                file.set_key("acp_agent", Some(&agent));
            }
        }
        // An ACP agent's models are checked after the last prompt, because that starts the agent.
        let catalog = (runtime == "native").then_some(self.catalog);
        let find_problem = |name: &str| catalog?.find_problem(name).ok()?;
        let current = model.unwrap_or(NO_MODEL);
        let model = self.read_checked_answer("model", current, find_problem)?;
        if !self.input.is_terminal
            && model != current
            && let Some(problem) = find_problem(&model).filter(|_| self.catalog.has_similar_model(&model))
        {
            bail!("nothing was written, because for the phase {name} {problem}");
        }
        let model = Some(model).filter(|model| model != NO_MODEL);
        if model != phase.model {
            file.set_key("model", model.as_deref());
        }
        if runtime == "acp" {
            let previous = if phase.keys.acp_format == AcpFormat::Json { "json" } else { "text" };
            let format = self.read_choice("output", ["text", "json"], previous)?;
            if format != previous {
                file.set_key("acp_format", Some(format));
            }
        }
        Ok(())
    }

    fn read_choice(&mut self, label: &str, options: [&'static str; 2], current: &str) -> Result<&'static str> {
        loop {
            let response = self.read_answer(&format!("{label} ({})", options.join(" or ")), current)?.to_lowercase();
            if let Some(option) = options.iter().find(|option| option.starts_with(&response)) {
                return Ok(option);
            }
            writeln!(self.output, "  Please answer {}.", options.join(" or "))?;
        }
    }

    /// In a terminal, prompts again after an answer with a problem. Repeating that answer confirms it.
    fn read_checked_answer(
        &mut self,
        label: &str,
        current: &str,
        find_problem: impl Fn(&str) -> Option<String>,
    ) -> Result<String> {
        let mut accepted = current.to_owned();
        loop {
            let answer = self.read_answer(label, current)?;
            let is_confirmed = answer == accepted || answer == current || !self.input.is_terminal;
            let Some(problem) = (!is_confirmed).then(|| find_problem(&answer)).flatten() else { return Ok(answer) };
            writeln!(self.output, "  Not accepted: {}", strip_control_sequences(&problem))?;
            writeln!(self.output, "  Type it again to use it anyway.")?;
            accepted = answer;
        }
    }

    fn read_answer(&mut self, label: &str, current: &str) -> Result<String> {
        write!(self.output, "  {label} [{}]: ", strip_control_sequences(current))?;
        self.output.flush()?;
        let mut line = String::new();
        ensure!(
            self.input.reader.read_line(&mut line)? > 0,
            "unexpected end of input, so nothing was written; -y skips the prompts"
        );
        Ok(if line.trim().is_empty() { current } else { line.trim() }.to_owned())
    }
}
