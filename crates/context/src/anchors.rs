//! The `context` tool.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use thresh_host::Call;
use thresh_host::{Session, ToolReply, expand};
use thresh_session::outline::Anchor;
use thresh_text::truncate_to_line;

use crate::changed_files::describe_changes;
use crate::recall::{self, Scope};
use crate::report;
use thresh_session::BranchCache;
use thresh_session::branch::Branch;
use thresh_session::projection::Projection;

const MAX_NAME_CHARS: usize = 100;
const MAX_TEXT_CHARS: usize = 50_000;
/// Length at which `projection` truncates a summary that is still in the model's context.
const PREVIEW_CHARS: usize = 200;

/// Models often set every field, so fields that `action` does not use are ignored.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    action: Action,
    name: Option<String>,
    summary: Option<String>,
    target: Option<String>,
    carryover: Option<String>,
    keyword: Option<String>,
    scope: Option<Scope>,
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Anchor,
    View,
    Pivot,
    Recall,
}

pub(crate) fn run_tool(call: &Call, cache: &BranchCache, args: Arguments) -> Result<ToolReply> {
    let session = &call.session;
    match args.action {
        Action::Anchor => {
            let name = truncate_to_line(&validate_text(args.name, "anchor", "name", MAX_NAME_CHARS)?, MAX_NAME_CHARS);
            let summary = validate_text(args.summary, "anchor", "summary", MAX_TEXT_CHARS)?;
            set_anchor(&*cache.sync(call, None)?, session, Anchor { name, summary })
        }
        Action::View => Ok(ToolReply::text(render_anchor_list(&*cache.sync(call, None)?, session))),
        Action::Pivot => {
            let branch = &thresh_session::cache::fetch_full_branch(call)?;
            let (index, anchor) = find_anchor(branch, args.target.as_deref().unwrap_or_default())?;
            let carryover = validate_text(args.carryover, "pivot", "carryover", MAX_TEXT_CHARS)?;
            let text = format!(
                "Going back to anchor \"{}\" once you stop, unless the user steps in. Make no more calls.\n{}",
                anchor.name,
                describe_changes(branch, session, index)
            );
            let details = json!({ "pivot": { "target": anchor.name, "carryover": carryover } });
            Ok(ToolReply { details, ..ToolReply::text(text) })
        }
        Action::Recall => {
            let keyword = args.keyword.unwrap_or_default();
            recall::search_anchors(session, &keyword, args.scope.unwrap_or_default(), args.limit, &call.cancellation)
                .map(ToolReply::text)
        }
    }
}

fn validate_text(value: Option<String>, action: &str, field: &str, max_chars: usize) -> Result<String> {
    let text = value.as_deref().map(str::trim).filter(|text| !text.is_empty());
    let text = text.with_context(|| format!("{action} needs a {field}"))?;
    ensure!(text.chars().count() <= max_chars, "the {field} is longer than {max_chars} characters");
    Ok(text.to_owned())
}

fn set_anchor(branch: &Branch, session: &Session, anchor: Anchor) -> Result<ToolReply> {
    if find_anchor(branch, &anchor.name).is_ok() {
        bail!("There is already an anchor \"{}\"; choose another name. {}", anchor.name, format_anchor_names(branch));
    }
    let effect = match session.is_tool_active(expand::TOOL) {
        true => "Earlier tool calls are folded from here on; expand shows one by its id.",
        false => "Nothing is folded, because the expand tool is not active.",
    };
    let text = format!("Anchor \"{}\" is set. {effect}", anchor.name);
    Ok(ToolReply { details: json!({ "version": 1, "anchor": anchor }), ..ToolReply::text(text) })
}

/// Returns the entry index and value of the last anchor named `name`, compared case-insensitively.
pub(crate) fn find_anchor<'a>(branch: &'a Branch, name: &str) -> Result<(usize, &'a Anchor)> {
    let requested_name = name.trim().to_lowercase();
    let last_match = branch.anchors.iter().rfind(|(_, anchor)| anchor.name.to_lowercase() == requested_name);
    last_match
        .map(|(index, anchor)| (*index, anchor))
        .with_context(|| format!("There is no anchor \"{name}\". {}", format_anchor_names(branch)))
}

fn format_anchor_names(branch: &Branch) -> String {
    let names: Vec<_> = branch.anchors.iter().map(|(_, anchor)| anchor.name.as_str()).collect();
    match names.is_empty() {
        true => "This branch has no anchors.".to_owned(),
        false => format!("Anchors on this branch: {}.", names.join(", ")),
    }
}

fn render_anchor_list(branch: &Branch, session: &Session) -> String {
    let mut text =
        format!("Context: {}.\n", report::format_window_usage(Projection::new(branch).count_tokens(), session));
    if branch.anchors.is_empty() {
        return text + &format_anchor_names(branch);
    }
    text += "Anchors on this branch, oldest first:";
    for (index, Anchor { name, summary }) in &branch.anchors {
        let is_in_context = *index >= branch.summary.first_kept_index && branch.get_exchange(*index).is_some();
        text += &format!(
            "\n- {name}: {}",
            truncate_to_line(summary, if is_in_context { PREVIEW_CHARS } else { MAX_TEXT_CHARS })
        );
    }
    text
}
