//! Serves the planner to `eval/folding/simulate.mjs`: one JSON request per input line, one response per output line.

use std::io::{Write, stdin, stdout};

use serde::Deserialize;
use serde_json::json;
use thresh_context::simulation::{list_features, plan_batch};
use thresh_host::Model;
use thresh_session::branch::Branch;
use thresh_session::outline::EntryOutline;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    /// The entries that were appended since the previous request.
    entries: Vec<EntryOutline>,
    /// The id of the model to plan for. `None` requests the reuse features instead.
    model_id: Option<String>,
}

fn main() -> anyhow::Result<()> {
    let mut branch = Branch::default();
    for line in stdin().lines() {
        let Request { entries, model_id } = serde_json::from_str(&line?)?;
        entries.into_iter().for_each(|entry| branch.push(entry));
        let response = match model_id {
            Some(id) => {
                let (provider, api) = ("replay".into(), "anthropic-messages".into());
                json!(plan_batch(&branch, &Model { id, provider, api, context_window: 200_000, ..Model::default() }))
            }
            None => json!(list_features(&branch)),
        };
        writeln!(stdout(), "{response}")?;
    }
    Ok(())
}
