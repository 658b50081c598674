//! Renders fetched text as an excerpt, and saves the rest for `expand`.

use std::io::Cursor;

use anyhow::Result;
use thresh_host::Call;
use thresh_output::{
    Curation, Origin, OutputHints, OutputMetadata, OutputStore, RenderedOutput, Request, SkipReason, truncate_to_tokens,
};
use thresh_page::SCRIPT_NOTICE;

use super::content::Content;
use super::details::{FetchedPage, describe_excerpt};
use super::supplement::{find_secondary_lines, render_with_callouts};

/// The size of the prefix that is returned without an intent or without a match.
const PREFIX_TOKENS: usize = 2_500;
/// The size limit for a page that cannot be saved. More could overflow the model's context window.
const MAX_UNSAVED_TOKENS: usize = 30_000;

/// The line that precedes the lines from outside the main content.
pub(super) const SUPPLEMENT_HEADING: &str = "[Outside the main content, in lines of the whole page:]";

pub(super) fn render_content(call: &Call, content: &Content, intent: &str, notice: String) -> Result<FetchedPage> {
    let store = call.open_output_store()?.with_notice(notice.clone());
    let RenderedOutput { text, part } = render_excerpt(&store, content, intent)
        .unwrap_or_else(|error| RenderedOutput::from_whole_text(render_unsaved(content, &format!("{error:#}"))));
    let Content { title, .. } = content;
    let is_title_shown = title.is_empty() || text.lines().any(|line| line.strip_prefix("# ") == Some(title));
    let mut page = FetchedPage { intent: intent.to_owned(), ..FetchedPage::from_text(text.trim_end().to_owned()) };
    if content.has_scripted_content {
        page = page.prepend_notice(&format!("[{SCRIPT_NOTICE}]"), true);
    }
    if !is_title_shown {
        page = page.prepend_notice(&format!("Title: {title}"), false);
    }
    page = page.prepend_notice(&notice, false);
    page.excerpt = part.map(|part| describe_excerpt(&store, part, &content.text, &page.text)).transpose()?;
    Ok(page)
}

/// Selects the lines for `intent`. Fails if text would be omitted and cannot be saved in `store`.
fn render_excerpt(
    store: &OutputStore,
    Content { text, name, full_page, callouts, .. }: &Content,
    intent: &str,
) -> Result<RenderedOutput> {
    let request = Request { path: Some(name), origin: Origin::File, ..Request::default() };
    let metadata = OutputMetadata::new(&request);
    let save_text = |text: &str| store.save_with_metadata(&mut Cursor::new(text), &metadata);
    // Line and byte positions refer to the saved text, which is redacted.
    let redacted = thresh_secrets::redact(text);
    let source = &mut Cursor::new(&*redacted);
    let force_selection = truncate_to_tokens(text, PREFIX_TOKENS).len() < text.len();
    let hints = OutputHints { part_name: full_page.as_ref().map(|_| "the main content"), ..OutputHints::default() };
    let main_request = Request { intent, force_selection, hints: Some(&hints), ..request };
    let curation = thresh_output::curate(source, &main_request, store.size_limits())?;
    let has_main_match = !matches!(curation, Curation::Skipped(SkipReason::NoRelevantMatch));
    let mut output = match curation {
        Curation::Selected(selection) => {
            render_with_callouts(selection.excerpt(), save_text(text)?, &redacted, callouts)
        }
        Curation::Skipped(SkipReason::NoIntent | SkipReason::NoRelevantMatch) => {
            store.render_prefix(text, &request, PREFIX_TOKENS)?
        }
        Curation::Skipped(_) | Curation::Binary(_) => store.render(source, &request, &metadata)?,
    };
    let Some(full_page) = full_page else { return Ok(output) };
    let secondary =
        find_secondary_lines(full_page, &Request { intent, ..request }, has_main_match, store.size_limits())?;
    let (extra_bytes, id) =
        (thresh_text::format::format_count(full_page.extra_bytes as i64), save_text(&full_page.text)?);
    let header = format!("[Main content. Whole page, {extra_bytes} more bytes (any menus, replies): expand id={id}]");
    output.text = match secondary.is_empty() {
        true => format!("{header}\n{}", output.text),
        false => format!("{header}\n{}\n{SUPPLEMENT_HEADING}\n{secondary}", output.text.trim_end()),
    };
    Ok(output)
}

/// Returns the full page if it fits in `MAX_UNSAVED_TOKENS`, else a prefix and `error`, since nothing can be expanded
/// later.
fn render_unsaved(Content { text, full_page, .. }: &Content, error: &str) -> String {
    let full_text = full_page.as_ref().map_or(text, |full_page| &full_page.text);
    if truncate_to_tokens(full_text, MAX_UNSAVED_TOKENS).len() == full_text.len() {
        return full_text.clone();
    }
    let prefix = truncate_to_tokens(text, MAX_UNSAVED_TOKENS);
    format!(
        "{}\n[{} of the page's {} bytes shown. The rest is not kept: {error}]",
        prefix.trim_end(),
        prefix.len(),
        full_text.len()
    )
}
