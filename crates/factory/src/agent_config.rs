//! The model, tools and thinking level that a phase runs with.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use thresh_acp::{Agent, Session};
use thresh_host::definitions::{Thinking, partition_tools};
use thresh_host::models::{ModelCatalog, Resolved, Resolver};

use thresh_host::Call;
use thresh_host::{Level, Model, expand};

use crate::messages::{ACP_PROVIDER, AcpPhase, AgentConfig, ModelReference};
use crate::phases::{AcpFormat, Definition, describe_source, expand_instructions, get_acp_target};

const DEFAULT_MAX_PROMPT_CHARS: usize = 100_000;

/// Resolves a phase's configuration. Values that the phase omits come from `user_config`.
pub(crate) struct PhaseConfigResolver<'a> {
    call: &'a Call,
    pub user_config: AgentConfig,
    all_tools: &'a [String],
}

fn to_model_reference(model: &Model) -> ModelReference {
    ModelReference { provider: model.provider.clone(), id: model.id.clone() }
}

impl<'a> PhaseConfigResolver<'a> {
    /// If `user_config` is `None`, it is read from the session, with `thinking` as its thinking level.
    pub(crate) fn new(
        call: &'a Call,
        user_config: Option<AgentConfig>,
        thinking: &str,
        all_tools: &'a [String],
    ) -> Self {
        let (model, tools) = (call.session.model.as_ref().map(to_model_reference), call.session.active_tools.clone());
        Self {
            call,
            user_config: user_config.unwrap_or(AgentConfig { model, tools, thinking: thinking.to_owned() }),
            all_tools,
        }
    }

    /// Resolves `phase`. The caller must set `phase_prompt` in the returned [`AcpPhase`].
    pub(crate) fn resolve_phase(&self, phase: &Definition) -> Result<(AgentConfig, Option<AcpPhase>)> {
        let Some((agent, model)) = get_acp_target(phase) else {
            let tools = phase.tools.as_ref().map_or(self.user_config.tools.clone(), |tools| {
                partition_tools(&[tools.as_slice(), &[expand::TOOL.to_owned()]].concat(), self.all_tools).0
            });
            let (model, suffix) =
                self.resolve_native_model(phase.model.as_deref()).with_context(|| describe_source(phase))?;
            let thinking =
                phase.thinking.or(suffix).map_or(self.user_config.thinking.clone(), |level| level.to_string());
            return Ok((AgentConfig { model: Some(model), tools, thinking }, None));
        };
        let name = Agent::find(agent, &self.call.session.cwd).with_context(|| describe_source(phase))?.name;
        let id = model.map_or(name.clone(), |model| format!("{name}/{model}"));
        let acp = AcpPhase {
            agent: agent.to_owned(),
            model: model.map(str::to_owned),
            thinking: phase.thinking.map(|level| level.to_string()),
            tools: phase.tools.clone().unwrap_or(self.user_config.tools.clone()),
            is_verbose: phase.keys.acp_format == AcpFormat::Json,
            max_prompt_chars: phase
                .keys
                .context_window
                .map_or(DEFAULT_MAX_PROMPT_CHARS, |tokens| tokens.get() as usize * 7 / 10),
            phase_prompt: String::new(),
        };
        // Pi's tools are unchanged: the agent has its own, and a change would invalidate the prompt cache.
        let model = Some(ModelReference { provider: ACP_PROVIDER.to_owned(), id });
        Ok((
            AgentConfig {
                model,
                tools: self.call.session.active_tools.clone(),
                thinking: self.user_config.thinking.clone(),
            },
            Some(acp),
        ))
    }

    /// Fails if any of `phases` cannot run. The first phase's ACP agent is not probed, because it starts next.
    pub(crate) fn validate_phases(&self, phases: &[&Definition]) -> Result<()> {
        for phase in phases {
            expand_instructions(phase).with_context(|| describe_source(phase))?;
            self.resolve_phase(phase)?;
            self.notify_warnings(phase);
        }
        let mut seen: BTreeSet<_> = phases.first().and_then(|phase| get_acp_target(phase)).into_iter().collect();
        let session = &self.call.session;
        std::thread::scope(|scope| {
            let probes: Vec<_> = (phases.iter())
                .filter_map(|phase| {
                    let (agent, model) = get_acp_target(phase).filter(|choice| seen.insert(*choice))?;
                    let model = model?;
                    let probe_model = move || {
                        Session::open(&Agent::find(agent, &session.cwd)?, &session.cwd, &self.call.cancellation)?
                            .set_model(model)
                    };
                    Some(scope.spawn(move || probe_model().with_context(|| describe_source(phase))))
                })
                .collect();
            probes
                .into_iter()
                .try_for_each(|probe| probe.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn notify_warnings(&self, phase: &Definition) {
        let (_, unknown) = partition_tools(phase.tools.as_deref().unwrap_or_default(), self.all_tools);
        // The built-in phases list the web tools, which may be disabled.
        let is_typo = |tool: &&String| phase.path.is_some() && !["web_search", "web_fetch"].contains(&tool.as_str());
        let tools = unknown.iter().filter(is_typo).map(|tool| format!("Pi has no tool \"{tool}\""));
        for warning in phase.warnings.iter().map(ToString::to_string).chain(tools) {
            self.call.host.notify(Level::Warning, &format!("{}: {warning}", describe_source(phase)));
        }
    }

    fn resolve_native_model(&self, name: Option<&str>) -> Result<(ModelReference, Option<Thinking>)> {
        let is_user_model = |model: &&Model| Some(to_model_reference(model)) == self.user_config.model;
        let active_model = self.call.session.model.as_ref().filter(is_user_model);
        // The catalog is large, and the built-in phases do not need it.
        let models = if name.is_none() && active_model.is_some() {
            ModelCatalog::default()
        } else {
            ModelCatalog::load_all(self.call)?
        };
        let session = active_model.or_else(|| models.catalog.iter().find(is_user_model));
        let Resolved { model, thinking, .. } =
            Resolver { session, ..models.create_resolver(self.call) }.resolve(name)?;
        ensure!(model.has_credentials, "{} has no credentials; sign in with /login", model.format_full_name());
        Ok((to_model_reference(model), thinking))
    }
}
