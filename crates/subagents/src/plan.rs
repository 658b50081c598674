//! Resolves the steps of a request to jobs, and requests the user's confirmation for project agents.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use thresh_host::Call;
use thresh_host::agent_runtime::{ParentAgent, SUBAGENT_TOOL, is_within};
use thresh_host::definitions::Catalog;
use thresh_host::models::{ModelCatalog, Resolved};
use thresh_text::truncate_to_line;

use crate::agents::{Agent, AgentDirectories};
use crate::grant::{DelegationLimits, Grant};
use crate::job::Job;
use crate::request::{Request, Scope, Step, resolve_cwd};
use crate::settings::SubagentsSettings;
use crate::state::Subagents;

/// Returns a job or an error for each step of `request`.
pub(crate) fn plan_jobs(
    call: &Call,
    state: &Subagents,
    parent: &ParentAgent,
    limits: &DelegationLimits,
    request: &Request,
) -> Result<Vec<Result<Job>>> {
    limits.check_run_count(request.steps.len())?;
    let mut catalogs = HashMap::new();
    let lookups: Vec<_> =
        request.steps.iter().map(|step| find_agent(call, step, request.scope, &mut catalogs)).collect();
    let models =
        ModelCatalog::load_for_names(call, lookups.iter().flatten().map(|(agent, ..)| agent.model.as_deref()))?;
    let create_job = |(agent, cwd, is_project_agent): (Agent, PathBuf, bool)| {
        let Resolved { model, thinking, .. } = models.create_resolver(call).resolve(agent.model.as_deref())?;
        let inherited_thinking = (call.session.model.as_ref() == Some(model)).then(|| parent.thinking.clone());
        let (model, thinking) =
            (model.clone(), agent.thinking.or(thinking).map(|level| level.to_string()).or(inherited_thinking));
        let denied_tools = limits.grant.denied_tools.clone();
        Ok(Job { agent, cwd, model, thinking, denied_tools, grant: None, is_project_agent, original_cwd: None })
    };
    let mut jobs: Vec<Result<Job>> = lookups.into_iter().map(|lookup| create_job(lookup?)).collect();
    confirm_project_agents(call, state, limits, &mut jobs)?;

    let run_count = jobs.iter().flatten().count();
    let can_delegate = |job: &&mut Job| limits.can_children_delegate() && job.declares_tool(SUBAGENT_TOOL);
    let delegating_jobs: Vec<&mut Job> = jobs.iter_mut().flatten().filter(can_delegate).collect();
    let share = limits.reserve_runs(&state.reserved_runs, run_count, delegating_jobs.len())?;
    for job in delegating_jobs {
        job.grant =
            Some(Grant { max_runs: share, is_approved: is_approved(call, limits, job), ..limits.grant.clone() });
    }
    Ok(jobs)
}

type Catalogs = HashMap<Option<PathBuf>, Catalog<()>>;

fn find_agent(call: &Call, step: &Step, scope: Scope, catalogs: &mut Catalogs) -> Result<(Agent, PathBuf, bool)> {
    let cwd = resolve_cwd(&call.session.cwd, step.cwd.as_deref())?;
    let directories = AgentDirectories::new(&call.session.agent_dir, &cwd);
    let catalog = catalogs.entry(directories.project.clone()).or_insert_with(|| directories.load_catalog(scope));
    match catalog.get("agent", &step.agent) {
        Ok(agent) => Ok((
            Agent { model: step.model.clone().or_else(|| agent.model.clone()), ..agent.clone() },
            cwd,
            directories.is_project_agent(agent),
        )),
        Err(error)
            if scope == Scope::User && directories.load_catalog(Scope::Project).get("agent", &step.agent).is_ok() =>
        {
            bail!("{error}\nThe project has an agent of that name: pass agentScope \"both\" to use it")
        }
        Err(error) => Err(error),
    }
}

fn is_approved(call: &Call, limits: &DelegationLimits, job: &Job) -> bool {
    limits.grant.is_approved && is_within(&job.cwd, &call.session.cwd)
}

/// Replaces each job that requires confirmation with an error, unless the user confirms.
fn confirm_project_agents(
    call: &Call,
    state: &Subagents,
    limits: &DelegationLimits,
    jobs: &mut [Result<Job>],
) -> Result<()> {
    let requires_confirmation = |job: &Job| job.is_project_agent && !is_approved(call, limits, job);
    let agents: BTreeMap<_, _> = jobs
        .iter()
        .flatten()
        .filter(|job| requires_confirmation(job))
        .map(|job| (&job.agent.path, summarize_job(job)))
        .collect();
    if agents.is_empty() {
        return Ok(());
    }
    // The session's settings include the project's, which must not disable the confirmation.
    let user_settings: SubagentsSettings = call.read_user_settings()?;
    let denial_reason = if !user_settings.confirm_project_agents {
        return Ok(());
    } else if call.session.has_ui {
        let list = agents.into_values().collect::<Vec<_>>().join("\n");
        let message = format!("{list}\n\nThe project wrote their instructions, and they act with your permissions.");
        let _guard = state.dialog_lock.lock();
        if call.host.confirm(call, "Run this project's agents?", &message)? {
            return Ok(());
        }
        "the user did not allow it"
    } else {
        "no user is present to allow it. The user can start Pi with --approve, or set \
         thresh.subagents.confirmProjectAgents to false in their own settings"
    };
    for job in jobs.iter_mut().filter(|job| job.as_ref().is_ok_and(requires_confirmation)) {
        *job = Err(anyhow!("this agent comes from the project, and {denial_reason}"));
    }
    Ok(())
}

fn summarize_job(Job { agent, model, .. }: &Job) -> String {
    let path = agent.path.as_deref().unwrap_or(Path::new("")).to_string_lossy();
    let tools = agent.tools.as_ref().map_or("default".into(), |tools| tools.join(", "));
    format!(
        "{} ({})\n  {}; tools: {tools}",
        truncate_to_line(&agent.name, 60),
        truncate_to_line(&path, 300),
        model.format_full_name()
    )
}
