//! The `/search` command and the backend pin that it stores in the session.

use anyhow::{Context, Result, bail, ensure};
use thresh_host::credentials::MissingCredential;
use thresh_host::{Call, SearchPin};

use super::backends::{AUTO, Backend};
use crate::settings::WebSettings;

const MAX_OPTION_CHARS: usize = 74;
const PIN_VERSION: u32 = 1;

/// Returns the backend pinned in the session, else `settings.provider`. `None` means `auto`.
pub(crate) fn find_pinned_backend(call: &Call, settings: &WebSettings) -> Result<Option<Backend>> {
    if let Some(pin) = call.host.read_search_pin(call)? {
        ensure!(
            pin.version == PIN_VERSION,
            "a newer Thresh chose this session's backend; choose again with /search provider"
        );
        return Backend::parse(&pin.provider);
    }
    Backend::parse(&settings.provider).context("thresh.web.provider in Pi's settings")
}

/// Describes the selected and the usable backends for the doctor. Fails if the pinned backend is unusable.
pub fn describe_backends(call: &Call) -> Result<String> {
    let settings = call.read_settings()?;
    let summary = match find_pinned_backend(call, &settings)? {
        None => format!("{AUTO}, now {}", resolve_auto_backend(call, &settings)),
        Some(backend) => match find_problem(backend, call, &settings) {
            None => backend.to_string(),
            Some(problem) => bail!("search is pinned to {backend}, which is not usable: {problem}"),
        },
    };
    let usable = Backend::ALL.into_iter().filter(|backend| backend.check_configuration(call, &settings).is_ok());
    Ok(format!("{summary} (usable: {})", usable.map(Backend::name).collect::<Vec<_>>().join(", ")))
}

/// Returns the reason or setup hint if `backend` is unusable. Sends no search request.
fn find_problem(backend: Backend, call: &Call, settings: &WebSettings) -> Option<String> {
    let error = backend.check_configuration(call, settings).err()?;
    Some(
        error.downcast::<MissingCredential>().map_or_else(|error| format!("{error:#}"), |MissingCredential(hint)| hint),
    )
}

pub fn list_search_completions() -> Vec<String> {
    Backend::list_names().map(|name| format!("provider {name}")).collect()
}

/// Pins the backend named in `arguments`, or the one selected from a menu. Returns `None` if the menu is dismissed.
pub fn run_search_command(call: &Call, arguments: &str) -> Result<Option<String>> {
    let settings = call.read_settings()?;
    let backend = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["provider"] => {
            let BackendMenu { title, rows, choices } = BackendMenu::new(call, &settings)?;
            if !call.session.has_ui {
                return Ok(Some(format!("{title}\n{}", rows.join("\n"))));
            }
            // Pi wraps a long option to the first column. Choosing it prints the whole text.
            let shorten = |row: &String| match row.char_indices().nth(MAX_OPTION_CHARS) {
                Some((end, _)) => format!("{}…", &row[..end]),
                None => row.clone(),
            };
            let rows: Vec<String> = rows.iter().map(shorten).collect();
            let row = call.host.select_option(call, &title, &rows)?;
            let Some(index) = rows.iter().position(|candidate| Some(candidate) == row.as_ref()) else {
                return Ok(None);
            };
            choices[index]
        }
        ["provider", name] => Backend::parse(name)?,
        _ => bail!("use /search, /search provider <name> or /search provider auto"),
    };
    call.host.write_search_pin(
        call,
        &SearchPin { version: PIN_VERSION, provider: backend.map_or(AUTO, Backend::name).to_owned() },
    )?;
    Ok(Some(match backend.map(|backend| (backend, find_problem(backend, call, &settings))) {
        None => format!("Search is automatic, and now uses {}.", resolve_auto_backend(call, &settings)),
        Some((backend, None)) => format!("Search is pinned to {backend} for this session."),
        Some((backend, Some(problem))) => format!("Search is pinned to {backend}, which is not usable yet: {problem}"),
    }))
}

fn resolve_auto_backend(call: &Call, settings: &WebSettings) -> Backend {
    let is_configured = |backend: &Backend| {
        !backend.check_configuration(call, settings).is_err_and(|error| error.is::<MissingCredential>())
    };
    Backend::list_auto_candidates(call).into_iter().find(is_configured).unwrap_or(Backend::DuckDuckGo)
}

struct BackendMenu {
    title: String,
    rows: Vec<String>,
    choices: Vec<Option<Backend>>,
}

impl BackendMenu {
    fn new(call: &Call, settings: &WebSettings) -> Result<Self> {
        let current =
            find_pinned_backend(call, settings)?.map_or(AUTO.into(), |backend| format!("pinned to {backend}"));
        let mut statuses = Backend::ALL.map(|backend| (backend, find_problem(backend, call, settings)));
        statuses.sort_by_key(|(_, problem)| problem.is_some());
        let format_row = |mark: char, name: &str, note: &str| format!("{mark} {name:<14} {note}");
        let mut rows = vec![format_row(
            '✓',
            AUTO,
            &format!("chosen from your provider and keys; now {}", resolve_auto_backend(call, settings)),
        )];
        rows.extend(statuses.iter().map(|(backend, problem)| match problem {
            None => format_row('✓', backend.name(), "usable"),
            Some(problem) => format_row('✗', backend.name(), problem),
        }));
        let choices = [None].into_iter().chain(statuses.iter().map(|(backend, _)| Some(*backend))).collect();
        Ok(Self { title: format!("Web search for this session: {current}"), rows, choices })
    }
}
