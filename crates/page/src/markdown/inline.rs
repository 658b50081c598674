//! Renders the inline content of one block: links, code and emphasis.

use thresh_text::markdown::choose_backticks;
use url::Url;

use crate::outline::{Block, Outline, Span, Style};

/// Longer URLs are embedded data or tracking parameters, and would be repeated for every block inside the link.
const MAX_URL_BYTES: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockKind {
    Paragraph,
    Heading,
    Cell,
}

pub(super) fn render_block(outline: &Outline, block: &Block, kind: BlockKind, base: Option<&Url>) -> String {
    let mut writer = InlineWriter { outline, kind, base, markdown: String::new() };
    for link_spans in outline.get_spans(block).chunk_by(|a, b| a.style.link == b.style.link) {
        let href = link_spans[0].style.link.map(|link| &*outline.urls[link]);
        // A fragment link in a heading is a permalink and is omitted.
        let href = href.filter(|href| !(kind == BlockKind::Heading && href.starts_with('#')));
        match href.and_then(|href| resolve_url(href, base)) {
            Some(resolved_url) => {
                writer.write_separator(&link_spans[0]);
                if writer.markdown.ends_with('!') {
                    writer.markdown.insert(writer.markdown.len() - 1, '\\');
                }
                writer.markdown.push('[');
                writer.write_emphasized(link_spans, 0);
                writer.markdown.extend(["](", &resolved_url, ")"]);
            }
            None => {
                writer.write_separator(&link_spans[0]);
                writer.write_emphasized(link_spans, 0);
            }
        }
    }
    if kind == BlockKind::Cell { writer.markdown.replace('|', "\\|") } else { writer.markdown }
}

/// Resolves `href` against `base` and escapes it as a Markdown link destination. Returns `None` for an empty, invalid,
/// oversized, script or data URL.
fn resolve_url(href: &str, base: Option<&Url>) -> Option<String> {
    if href.len() > MAX_URL_BYTES || matches!(href.trim(), "" | "#") {
        return None;
    }
    let resolved_url = match Url::options().base_url(base).parse(href) {
        Ok(url) if matches!(url.scheme(), "javascript" | "vbscript" | "data" | "blob") => return None,
        Ok(url) => url.into(),
        Err(url::ParseError::RelativeUrlWithoutBase) => href.trim().replace(['\n', '\r', '\t'], ""),
        Err(_) => return None,
    };
    let parenthesis_depth = resolved_url.chars().try_fold(0_usize, |parenthesis_depth, c| match c {
        '(' => Some(parenthesis_depth + 1),
        ')' => parenthesis_depth.checked_sub(1),
        _ => Some(parenthesis_depth),
    });
    let resolved_url =
        if parenthesis_depth == Some(0) { resolved_url } else { resolved_url.replace('(', "%28").replace(')', "%29") };
    (resolved_url.len() <= MAX_URL_BYTES).then(|| resolved_url.replace(' ', "%20"))
}

struct InlineWriter<'a> {
    outline: &'a Outline,
    kind: BlockKind,
    base: Option<&'a Url>,
    markdown: String,
}

type Emphasis = (&'static str, fn(&Style) -> bool);
const EMPHASIS_DELIMITERS: [Emphasis; 3] =
    [("~~", |style| style.strikethrough), ("**", |style| style.strong), ("*", |style| style.emphasis)];

impl InlineWriter<'_> {
    /// Writes the leading space or line break of `span`, which must be outside any delimiters.
    fn write_separator(&mut self, span: &Span) {
        match self.outline.text.as_bytes()[span.text.start] {
            b'\n' if self.kind == BlockKind::Paragraph => self.markdown.push('\n'),
            b'\n' | b' ' => self.markdown.push(' '),
            _ => {}
        }
    }

    /// Writes `spans` without their leading separator, applying `EMPHASIS_DELIMITERS[level..]`.
    fn write_emphasized(&mut self, spans: &[Span], level: usize) {
        let emphasis = EMPHASIS_DELIMITERS.get(level);
        let groups = spans.chunk_by(|a, b| emphasis.is_some_and(|(_, is_set)| is_set(&a.style) == is_set(&b.style)));
        for (index, group) in groups.enumerate() {
            if index > 0 {
                self.write_separator(&group[0]);
            }
            let Some(&(delimiter, is_set)) = emphasis else {
                self.write_span(&group[0]);
                continue;
            };
            let has_words =
                || group.iter().any(|span| self.outline.text[span.text.clone()].contains(char::is_alphanumeric));
            let is_implied = self.kind == BlockKind::Heading && delimiter == "**";
            let delimiter = if is_set(&group[0].style) && !is_implied && has_words() { delimiter } else { "" };
            self.markdown.push_str(delimiter);
            self.write_emphasized(group, level + 1);
            self.markdown.push_str(delimiter);
        }
    }

    fn write_span(&mut self, span: &Span) {
        let text = self.outline.text[span.text.clone()].trim_start();
        if let Some(source) = span.image {
            if let Some(resolved_url) = resolve_url(&self.outline.urls[source], self.base) {
                self.markdown.push_str("![");
                self.write_escaped(text, true);
                self.markdown.extend(["](", &resolved_url, ")"]);
            }
        } else if span.style.math {
            self.markdown.extend(["$", text, "$"]);
        } else if span.style.code {
            let backticks = choose_backticks(text, 1);
            let padding = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
            self.markdown.extend([&backticks, padding, &text.replace('\n', " "), padding, &backticks]);
        } else {
            self.write_escaped(text, span.style.link.is_some());
        }
    }

    /// Escapes only the characters of `text` that would parse as markup: each backslash costs tokens, and the model may
    /// copy it.
    fn write_escaped(&mut self, text: &str, in_brackets: bool) {
        let mut rest = text;
        while let Some(offset) = rest.bytes().position(|byte| byte == b'\n' || byte.is_ascii_punctuation()) {
            let c = char::from(rest.as_bytes()[offset]);
            self.markdown.push_str(&rest[..offset]);
            rest = &rest[offset + 1..];
            let next = rest.chars().next();
            let previous = self.markdown.chars().next_back();
            let starts_line = self.kind == BlockKind::Paragraph && matches!(previous, None | Some('\n'));
            let are_both_neighbors =
                |predicate: fn(char) -> bool| previous.is_some_and(predicate) && next.is_some_and(predicate);
            let is_markup = match c {
                '\n' if self.kind != BlockKind::Paragraph => {
                    self.markdown.push(' ');
                    continue;
                }
                '`' => true,
                '\\' => next.is_none_or(|next| next.is_ascii_punctuation()),
                '*' => starts_line || !are_both_neighbors(char::is_whitespace),
                '_' => !are_both_neighbors(char::is_alphanumeric),
                '[' => in_brackets,
                ']' => in_brackets || matches!(next, Some('(' | ':')),
                '<' => next.is_some_and(|next| next.is_ascii_alphabetic() || matches!(next, '/' | '!' | '?')),
                '&' => rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').starts_with(';'),
                '~' => next == Some('~'),
                '>' => starts_line,
                '#' | '-' | '+' | '=' => starts_line && next.is_none_or(|next| next == c || next.is_whitespace()),
                _ => false,
            };
            if is_markup {
                self.markdown.push('\\');
            }
            self.markdown.push(c);
        }
        self.markdown.push_str(rest);
    }
}
