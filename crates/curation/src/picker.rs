//! The `/curator-model` command.

use anyhow::{Result, bail};
use thresh_host::Call;
use thresh_host::models::{Resolver, find_matching_models, list_fast_models};
use thresh_host::{Model, Settings};

use crate::curator::{AUTO, CuratorChoice, LOCAL};
use crate::settings::CuratorSettings;

const MODEL_KEY: &str = "model";
const MODE_HELP: &str = "auto: your provider's fast model checks uncertain excerpts, if that saves money\n\
    local: lines are selected on this computer, with no model request\n\
    a model: it sees part of every excerpted output";
const MAX_OPTION_COUNT: usize = 10;

/// Stores the model that `requested` names, or opens a dialog if it is empty or ambiguous. Returns the message to show.
pub fn select_curator_model(call: &Call, requested: &str) -> Result<Option<String>> {
    let current = call.read_settings::<CuratorSettings>().unwrap_or_default().model;
    let catalog = call.host.list_models(call, None)?;
    let options = match CuratorChoice::parse(requested) {
        _ if requested.is_empty() => list_default_options(call.session.model.as_ref(), &catalog),
        CuratorChoice::Named(name) => list_candidate_names(&name, call.session.model.as_ref(), &catalog)?,
        CuratorChoice::Auto => vec![AUTO.to_owned()],
        CuratorChoice::Local => vec![LOCAL.to_owned()],
    };
    let selected = match options.as_slice() {
        [only] => only.clone(),
        _ if !call.session.has_ui => {
            let list = options.join("\n  ");
            return Ok(Some(format!(
                "Curator model: {current}\n{MODE_HELP}\nChoose with /curator-model <name>:\n  {list}"
            )));
        }
        _ => match call.host.select_option(call, &format!("Curator model (now {current})\n{MODE_HELP}"), &options)? {
            Some(selected) => selected,
            None => return Ok(None),
        },
    };
    let keys = ["thresh", CuratorSettings::KEY, MODEL_KEY];
    call.host.write_user_setting(&keys, selected.as_str().into())?;
    call.host.apply_setting(call, CuratorSettings::KEY, MODEL_KEY, &selected)?;
    Ok(Some(format!("Curator model: {}", describe_curator(call, &selected)?)))
}

/// Describes the effect of `setting`, a value of `thresh.curator.model`, in this session.
pub fn describe_curator(call: &Call, setting: &str) -> Result<String> {
    let choice = CuratorChoice::parse(setting);
    let description = match (&choice, choice.resolve_model(call)?) {
        (CuratorChoice::Local, _) => "lines are selected on this computer".to_owned(),
        (_, None) => "none, because this provider has no fast model".to_owned(),
        (CuratorChoice::Auto, Some(model)) => {
            format!("{} checks uncertain excerpts when that saves money", model.format_full_name())
        }
        (CuratorChoice::Named(_), Some(model)) => format!("{} sees part of every excerpted output", model.provider),
    };
    Ok(format!("{setting} ({description})"))
}

fn list_default_options(active: Option<&Model>, catalog: &[Model]) -> Vec<String> {
    let mut names = vec![AUTO.to_owned(), LOCAL.to_owned()];
    for name in active.into_iter().chain(list_fast_models(catalog)).map(Model::format_full_name) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.truncate(MAX_OPTION_COUNT);
    names
}

/// Returns the model that `name` resolves to, or else the models with credentials that match it as a pattern.
fn list_candidate_names(name: &str, session: Option<&Model>, catalog: &[Model]) -> Result<Vec<String>> {
    let resolve_error = match (Resolver { catalog, session, preferred: &[] }).resolve(Some(name)) {
        Ok(found) => return Ok(vec![found.model.format_full_name()]),
        Err(error) => error,
    };
    let usable = find_matching_models(name, catalog).into_iter().filter(|model| model.has_credentials);
    let names: Vec<String> = usable.take(MAX_OPTION_COUNT).map(Model::format_full_name).collect();
    if names.is_empty() {
        bail!(resolve_error);
    }
    Ok(names)
}
