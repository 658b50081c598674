//! The entry points for HTML extraction.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use thresh_text::truncate_to_line;

use crate::analysis::PageAnalysis;
use crate::error::PageError;
use crate::markdown::{Rendering, render_blocks};
use crate::outline::Hints;
use crate::select::{Callout, Selection, find_headline, has_scripted_content, score_blocks};

/// The message for a page with [`Page::has_scripted_content`].
pub const SCRIPT_NOTICE: &str =
    "Part of this page appears to be filled in by JavaScript, which was not run, and may be missing.";

/// The title and main content of a page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    /// Empty if the page has no title.
    pub title: String,
    pub markdown: String,
    pub callouts: Vec<CalloutLines>,
    /// True if a script appears to supply part of the main content, which `markdown` then lacks.
    pub has_scripted_content: bool,
}

/// The content that [`Page::markdown`] omits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OmittedContent {
    /// The `<h1>` nearest to the start of the content, if it was omitted.
    pub headline: Option<String>,
    /// All blocks as Markdown, including menus and comments. `None` if no text other than `headline` was omitted.
    pub full_markdown: Option<String>,
    /// The kind of each line of `full_markdown`.
    pub line_kinds: Vec<LineKind>,
    /// The size of the omitted text, excluding `headline`.
    pub byte_count: usize,
}

/// The role of a line of the full page, in descending order of the prior probability that a reader needs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LineKind {
    Main,
    /// Visible text outside the main content, such as a sidebar or a comment.
    Secondary,
    /// A menu, a dialog or a link without context.
    Navigation,
    /// Hidden text, or a link to a section of the same page.
    Excluded,
}

/// A callout and the section that it applies to, as zero-based line ranges of [`Page::markdown`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CalloutLines {
    pub lines: Range<usize>,
    pub scope: Range<usize>,
}

/// Extracts the main content of `html`. `charset` is the label from `Content-Type`; links are resolved against `url`.
pub fn extract(html: &[u8], charset: Option<&str>, url: Option<&str>) -> Result<Page, PageError> {
    let analysis = PageAnalysis::parse(html, charset, url, &[])?;
    Ok(build_page(&analysis, &Selection::from_scores(&analysis, &score_blocks(&analysis))))
}

/// Like [`extract`], but also applies the CSS in `linked_sheets` and returns the omitted content.
pub fn extract_all(
    html: &[u8],
    charset: Option<&str>,
    url: Option<&str>,
    linked_sheets: &[String],
) -> Result<(Page, OmittedContent), PageError> {
    let analysis = PageAnalysis::parse(html, charset, url, linked_sheets)?;
    let selection = Selection::from_scores(&analysis, &score_blocks(&analysis));
    let (outline, keep) = (&analysis.outline, &selection.keep);
    let headline = find_headline(outline, keep).filter(|&block| !keep[block]);
    let dropped_blocks = (0..keep.len()).filter(|&block| !keep[block] && Some(block) != headline);
    let byte_count = dropped_blocks.map(|block| outline.blocks[block].size.text_bytes).sum();
    let full_page = (byte_count > 0).then(|| render_blocks(&analysis, &vec![true; keep.len()], &selection.starts_post));
    let mut line_kinds = Vec::new();
    for (block, lines) in full_page.iter().flat_map(|rendering| rendering.block_lines.iter().enumerate()) {
        let is_main = keep[block] || Some(block) == headline;
        line_kinds.resize(lines.end, if is_main { LineKind::Main } else { classify_omitted_block(&analysis, block) });
    }
    let omitted = OmittedContent {
        headline: headline.map(|block| truncate_to_line(outline.get_text(&outline.blocks[block]), usize::MAX)),
        full_markdown: full_page.map(|rendering| rendering.markdown),
        line_kinds,
        byte_count,
    };
    Ok((build_page(&analysis, &selection), omitted))
}

fn classify_omitted_block(PageAnalysis { outline, is_hidden, .. }: &PageAnalysis, index: usize) -> LineKind {
    let block = &outline.blocks[index];
    let hints = outline.elements[block.enclosing_element].inherited_hints;
    let is_link = block.size.link_bytes == block.size.text_bytes && !outline.get_tag(block).is_heading();
    let is_fragment = |link: usize| outline.urls[link].starts_with('#') && outline.urls[link].len() > 1;
    if is_hidden[index] || is_link && outline.get_spans(block)[0].style.link.is_some_and(is_fragment) {
        LineKind::Excluded
    } else if is_link || hints.intersects(Hints::NAV | Hints::OVERLAY) {
        LineKind::Navigation
    } else {
        LineKind::Secondary
    }
}

pub(crate) fn build_page(analysis: &PageAnalysis, Selection { keep, starts_post, callouts }: &Selection) -> Page {
    let Rendering { markdown, block_lines } = render_blocks(analysis, keep, starts_post);
    let get_lines = |blocks: &Range<usize>| block_lines[blocks.start].start..block_lines[blocks.end - 1].end;
    let convert =
        |Callout { blocks, scope }: &Callout| CalloutLines { lines: get_lines(blocks), scope: get_lines(scope) };
    Page {
        title: analysis.head.title.clone(),
        markdown,
        callouts: callouts.iter().map(convert).collect(),
        has_scripted_content: has_scripted_content(analysis, keep),
    }
}
