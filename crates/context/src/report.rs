//! Renders the `/context` report.

use serde::Deserialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use thresh_session::outline::BlockOutline;
use ts_rs::TS;

use thresh_host::{Session, Usage, expand};
use thresh_text::format::{format_bar, format_count, format_table, format_usd, pluralize};
use thresh_text::tokens::estimate_tokens;

use crate::cache_policy::{ModelTraits, compute_compaction_limit};
use crate::docs::find_section;
use crate::folded_line::format_title;
use crate::{environment, savings};
use thresh_session::branch::Branch;
use thresh_session::projection::{Projection, Step};
use thresh_session::tokens::{estimate_block_tokens, estimate_call_tokens};

/// The inputs of `/context` other than the branch.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ContextInventory {
    pub traits: ModelTraits,
    /// Pi's token count, which is `None` directly after a compaction.
    pub token_count: Option<usize>,
    pub system_prompt: String,
    pub tools: Vec<PromptContribution>,
    pub skills: Vec<PromptContribution>,
    pub commands: Vec<String>,
    /// The usage of every model call in the session.
    pub usage: Vec<Usage>,
}

/// A tool or skill, its source package, and the text that it adds to each request.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptContribution {
    pub name: String,
    pub source: String,
    pub text: String,
}

const BAR_WIDTH: usize = 40;
const LARGEST_ITEM_COUNT: usize = 5;

type TokenCounts = Vec<(String, usize)>;

pub(crate) fn render_report(branch: &Branch, session: &Session, inventory: &ContextInventory) -> String {
    let projection = Projection::new(branch);
    let categories = count_by_category(&projection, inventory);
    let estimated = categories.iter().map(|(_, tokens)| tokens).sum();
    // Before the first reply, Pi's count excludes the system prompt and the tools.
    let used_tokens = inventory.token_count.filter(|_| branch.reply_count > 0).unwrap_or(estimated);
    let model = session.model.clone().unwrap_or_default();
    let used_ratio = used_tokens as f64 / model.context_window.max(1) as f64;
    let tools: Vec<_> = inventory.tools.iter().map(|tool| tool.name.clone()).collect();
    let commands: Vec<_> = inventory.commands.iter().map(|name| format!("/{name}")).collect();
    let parts = [
        format!(
            "Context  {}\n{}  {}",
            model.format_full_name(),
            format_bar(used_ratio, BAR_WIDTH),
            format_window_usage(used_tokens, session)
        ),
        format_ranking("Estimated tokens by category", categories, usize::MAX),
        format_ranking("Tokens by extension or package (tools and skills)", count_by_source(inventory), usize::MAX),
        format_ranking("Largest items", count_by_item(&projection), LARGEST_ITEM_COUNT),
        format!(
            "Active tools ({}): {}\nCommands ({}): {}",
            tools.len(),
            tools.join(", "),
            commands.len(),
            commands.join(" ")
        ),
        format_costs(&inventory.usage),
        format_savings(branch, session, compute_compaction_limit(&model, &inventory.traits)),
        environment::list_variable_problems().join("\n"),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Formats `tokens` as in `48.2k of 200.0k tokens (24%)`.
pub(crate) fn format_window_usage(tokens: usize, session: &Session) -> String {
    match session.model.as_ref().map_or(0, |model| model.context_window) {
        0 => format!("{} tokens", format_count(tokens as i64)),
        window => {
            let percent = 100.0 * tokens as f64 / window as f64;
            format!("{} of {} tokens ({percent:.0}%)", format_count(tokens as i64), format_count(window as i64))
        }
    }
}

fn format_ranking(heading: &str, mut token_counts: TokenCounts, max_rows: usize) -> String {
    token_counts.retain(|(_, tokens)| *tokens > 0);
    token_counts.sort_by_key(|(_, tokens)| Reverse(*tokens));
    let rows: Vec<_> = token_counts
        .iter()
        .take(max_rows)
        .map(|(name, tokens)| vec![format!("  {name}"), format_count(*tokens as i64)])
        .collect();
    if rows.is_empty() { String::new() } else { format!("{heading}\n{}", format_table(&rows)) }
}

fn sum_by_name<'a>(token_counts: impl IntoIterator<Item = (&'a str, usize)>) -> TokenCounts {
    let mut totals = BTreeMap::<String, usize>::new();
    token_counts.into_iter().for_each(|(name, tokens)| *totals.entry(name.to_owned()).or_default() += tokens);
    totals.into_iter().collect()
}

fn count_by_category(projection: &Projection, inventory: &ContextInventory) -> TokenCounts {
    let [instructions, skills] = ["project_context", "skills"]
        .map(|name| find_section(&inventory.system_prompt, name).map_or(0, estimate_tokens));
    let mut token_counts = vec![
        ("System prompt", estimate_tokens(&inventory.system_prompt).saturating_sub(instructions + skills)),
        ("Instruction files", instructions),
        ("Skill list", skills),
        ("Tool definitions", inventory.tools.iter().map(|tool| estimate_tokens(&tool.text)).sum()),
        ("Compaction summary", projection.summary_tokens),
    ];
    for step in &projection.steps {
        for (message_index, message) in step.messages().enumerate() {
            token_counts.extend(message.blocks.iter().enumerate().map(|(index, block)| {
                let category = match (block, step) {
                    _ if !message.own_block_range().contains(&index) => "Folded calls",
                    (BlockOutline::Image, _) => "Images",
                    (BlockOutline::Thinking { .. }, _) => "Thinking",
                    (BlockOutline::Call(_), _) => "Tool calls",
                    (_, Step::Prompt(..)) => "User messages",
                    _ if message_index == 0 => "Assistant text",
                    _ => "Tool results",
                };
                (category, estimate_block_tokens(block))
            }));
        }
    }
    sum_by_name(token_counts)
}

fn count_by_source(inventory: &ContextInventory) -> TokenCounts {
    sum_by_name(
        inventory
            .tools
            .iter()
            .chain(&inventory.skills)
            .map(|PromptContribution { source, text, .. }| (source.as_str(), estimate_tokens(text))),
    )
}

fn count_by_item(projection: &Projection) -> TokenCounts {
    let mut items = vec![("compaction summary".to_owned(), projection.summary_tokens)];
    for step in &projection.steps {
        let Some(turn) = step.as_turn() else {
            items.push(("a user message".to_owned(), step.first_message().count_own_tokens()));
            continue;
        };
        items.push(("assistant text".to_owned(), turn.reply.count_text_tokens()));
        items.extend(turn.results.iter().filter_map(|result| {
            let call = projection.branch.get_exchange(result.index)?.call;
            Some((format_title(call, &projection.branch.cwd), estimate_call_tokens(call) + result.count_own_tokens()))
        }));
    }
    items
}

fn format_costs(calls: &[Usage]) -> String {
    let mut total = Usage::default();
    calls.iter().for_each(|usage| total += *usage);
    let format_row = |name: &str, tokens: u64, cost| {
        // Pi reports a cost of zero for a model without prices.
        let cost = (total.cost.total > 0.0).then(|| format_usd(cost));
        (tokens > 0).then(|| [format!("  {name}"), format_count(tokens as i64)].into_iter().chain(cost).collect())
    };
    let rows = [
        format_row("Cache reads", total.cache_read, total.cost.cache_read),
        format_row("Cache writes", total.cache_write, total.cost.cache_write),
        format_row("Uncached input", total.input, total.cost.input),
        format_row("Output", total.output, total.cost.output),
        format_row("Total", total.cache_read + total.cache_write + total.input + total.output, total.cost.total),
    ];
    let rows: Vec<_> = rows.into_iter().flatten().collect();
    if rows.is_empty() { String::new() } else { format!("Tokens and cost of this session\n{}", format_table(&rows)) }
}

fn format_savings(branch: &Branch, session: &Session, limit: Option<usize>) -> String {
    let savings =
        savings::compute_savings(branch, limit, session.model.as_ref().map_or(0.0, |model| model.prices.input));
    if savings.batch_count == 0 {
        let reason = if session.is_tool_active(expand::TOOL) { "yet" } else { "while the expand tool is not active" };
        return format!("Folding\n  Nothing is folded {reason}.");
    }
    let call_count = branch.iter_exchanges(0).filter(|exchange| branch.is_folded(exchange.index)).count();
    let mut text = format!(
        "Folding\n  {} folded in {}: {} tokens not sent",
        pluralize(call_count as u64, "call"),
        format_args!("{} batch{}", savings.batch_count, if savings.batch_count == 1 { "" } else { "es" }),
        format_count(savings.tokens_not_sent)
    );
    if savings.rewritten_tokens > 0 {
        text += &format!(", {} cached again", format_count(savings.rewritten_tokens as i64));
    }
    if savings.saved_usd != 0.0 {
        text += &format!("\n  Saved about {} of input", format_usd(savings.saved_usd));
    }
    if savings.spent_usd != 0.0 {
        text += &format!("\n  Spent about {} on cache rewrites", format_usd(savings.spent_usd));
    }
    text
}
