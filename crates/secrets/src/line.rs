//! A line of the scanned text, with access to its neighbors.

use bstr::ByteSlice;

use crate::Span;

/// Maximum length of what a tool puts in front of a line.
const MAX_PREFIX_BYTES: usize = 300;
/// Distance within which [`Line::is_source_code`] looks for syntax.
const CODE_CONTEXT_BYTES: usize = 400;

const SOURCE_EXTENSIONS: &str = "py pyi js mjs cjs jsx ts tsx rs go java kt cs rb php c h cc cpp swift scala ex lua";
const CONFIG_EXTENSIONS: &str = "yml yaml json toml ini cfg conf cnf properties xml config env";

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    /// The whole text. All offsets refer to it.
    pub text: &'a [u8],
    pub start: usize,
    /// Excludes the line terminator.
    pub end: usize,
    pub next_start: usize,
}

impl<'a> Line<'a> {
    pub(crate) fn from_offset(text: &'a [u8], offset: usize) -> Self {
        let start = memchr::memrchr(b'\n', &text[..offset]).map_or(0, |index| index + 1);
        let end = memchr::memchr(b'\n', &text[offset..]).map_or(text.len(), |index| offset + index);
        Self { text, start, end: end - usize::from(text[start..end].ends_with(b"\r")), next_start: end + 1 }
    }

    pub(crate) fn next(&self) -> Option<Self> {
        (self.next_start < self.text.len()).then(|| Self::from_offset(self.text, self.next_start))
    }

    pub(crate) fn find_previous(&self) -> Option<Self> {
        self.start.checked_sub(1).map(|offset| Self::from_offset(self.text, offset))
    }

    pub(crate) fn iter_following(&self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(self.next(), Self::next)
    }

    pub(crate) fn iter_preceding(&self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(self.find_previous(), Self::find_previous)
    }

    /// Returns up to `max_bytes` of the line from `offset`.
    pub(crate) fn get_bytes_after(&self, offset: usize, max_bytes: usize) -> &'a [u8] {
        self.text.get(offset..self.end.min(offset.saturating_add(max_bytes))).unwrap_or_default()
    }

    /// Returns up to `max_bytes` of the line before `offset`.
    pub(crate) fn get_bytes_before(&self, offset: usize, max_bytes: usize) -> &'a [u8] {
        self.text.get(self.start.max(offset.saturating_sub(max_bytes))..offset).unwrap_or_default()
    }

    /// Returns the offset after a path, line number, timestamp or container name that a tool has prepended.
    pub(crate) fn skip_prefix(&self) -> usize {
        let head = self.get_bytes_after(self.start, MAX_PREFIX_BYTES);
        self.start + (0..3).fold(0, |offset, _| offset + measure_prefix(&head[offset..]))
    }

    /// Returns the width of the indentation, in which list dashes, diff signs and quotation markers count.
    pub(crate) fn measure_indent(&self) -> usize {
        count_leading(self.get_bytes_after(self.skip_prefix(), MAX_PREFIX_BYTES), |byte| b" \t+->".contains(&byte))
    }

    /// Returns the line without its prefix, indentation and trailing whitespace.
    pub(crate) fn find_content(&self) -> Span {
        trim_span(self.text, self.skip_prefix() + self.measure_indent()..self.end)
    }

    /// Returns true if `offset` is in a program, where an unquoted word is an identifier and not a literal.
    pub(crate) fn is_source_code(&self, offset: usize) -> bool {
        const SYNTAX: [&str; 21] = [
            "def ",
            "self.",
            "this.",
            "return ",
            "const ",
            "let ",
            "var ",
            "function ",
            "function(",
            "func ",
            "fn ",
            "import ",
            "class ",
            ") {",
            "):\n",
            "):\r",
            ");",
            " => ",
            " := ",
            "\"\"\"",
            "interface ",
        ];
        let prefix = &self.text[self.start..self.skip_prefix()];
        let extension = prefix.rsplit_once_str(".").map_or(&b""[..], |(_, rest)| rest);
        let extension = &extension[..count_leading(extension, |byte| byte.is_ascii_alphabetic())];
        if is_listed(SOURCE_EXTENSIONS, extension) || is_listed(CONFIG_EXTENSIONS, extension) {
            return is_listed(SOURCE_EXTENSIONS, extension);
        }
        if self.is_in_configuration_section() {
            return false;
        }
        let end = self.text.len().min(offset + CODE_CONTEXT_BYTES);
        let context = &self.text[offset.saturating_sub(CODE_CONTEXT_BYTES)..end];
        SYNTAX.iter().any(|syntax| {
            let is_keyword = syntax.starts_with(char::is_alphabetic);
            context.find_iter(syntax).any(|index| !is_keyword || index == 0 || !is_word_byte(context[index - 1]))
        })
    }

    /// Returns true if only plain `key: value` or `key = value` lines lead up to a `[section]` or `section:` header.
    fn is_in_configuration_section(&self) -> bool {
        const MAX_SETTING_COUNT: usize = 12;
        const BLOCK_KEYWORDS: &str = "else try except finally default public private protected args attributes";
        let is_setting = |content: &[u8]| {
            content.split_once_str(": ").or_else(|| content.split_once_str(" = ")).is_some_and(|(key, value)| {
                key.iter().all(|byte| is_word_byte(*byte) || *byte == b'-') && value.find_byteset(" ,;([{").is_none()
            })
        };
        let lines = std::iter::once(*self).chain(self.iter_preceding()).take(MAX_SETTING_COUNT);
        let header = lines.map(|line| &line.text[line.find_content()]).enumerate().find(|(_, line)| !is_setting(line));
        match header {
            Some((1.., [b'[', name @ .., b']'] | [name @ .., b':'])) => {
                name.iter().all(|byte| is_word_byte(*byte) || b".-".contains(byte)) && !is_listed(BLOCK_KEYWORDS, name)
            }
            _ => false,
        }
    }
}

fn measure_prefix(head: &[u8]) -> usize {
    let space_count = count_leading(head, |byte| byte == b' ');
    let word = &head[space_count..][..count_leading(&head[space_count..], |byte| !byte.is_ascii_whitespace())];
    let word_end = space_count + word.len();
    let digit_count = count_leading(word, |byte| byte.is_ascii_digit());
    let is_timestamp = word.len() >= 8
        && !word.contains_str("--")
        && word.iter().all(|byte| b"0123456789-:.,/+TZ[]".contains(byte))
        && word.iter().filter(|byte| b"-:".contains(byte)).count() >= 2;
    if space_count == 0 && is_timestamp || digit_count > 0 && head.get(space_count + digit_count) == Some(&b'\t') {
        return head.len().min(word_end + 1);
    }
    if space_count > 0 {
        return 0;
    }
    if digit_count > 0 && matches!(word.get(digit_count), Some(b':' | b'-')) {
        return digit_count + 1;
    }
    // `docker compose logs` prints `db-1  | `.
    let padding = count_leading(&head[word_end..], |byte| byte == b' ');
    let is_container = word.last().is_some_and(u8::is_ascii_digit) && word.find_byteset("-_").is_some();
    if is_container && head[word_end + padding..].starts_with(b"| ") {
        return word_end + padding + 2;
    }
    let path = &word[..count_leading(word, |byte| is_word_byte(byte) || b"./\\-~@".contains(&byte))];
    let extension_ends = path.find_iter(".").filter_map(|dot| {
        let end = dot + 1 + count_leading(&path[dot + 1..], |byte| byte.is_ascii_alphabetic());
        let is_known = [SOURCE_EXTENSIONS, CONFIG_EXTENSIONS, "txt log csv tsv md"]
            .iter()
            .any(|list| matches!(word.get(end), Some(b':' | b'-')) && is_listed(list, &path[dot + 1..end]));
        is_known.then_some(end + 1)
    });
    extension_ends.last().unwrap_or(0)
}

pub(crate) fn count_leading(bytes: &[u8], predicate: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| predicate(**byte)).count()
}

pub(crate) fn count_trailing(bytes: &[u8], predicate: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().take_while(|byte| predicate(**byte)).count()
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub(crate) fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Returns true if the lowercase, space-separated `list` contains `word`, ignoring case.
pub(crate) fn is_listed(list: &str, word: &[u8]) -> bool {
    let Some(first) = word.first() else { return false };
    let list = list.as_bytes();
    memchr::memchr_iter(first.to_ascii_lowercase(), list).any(|start| {
        let end = start + word.len();
        list.get(end).is_none_or(|byte| *byte == b' ')
            && (start == 0 || list[start - 1] == b' ')
            && list.get(start..end).is_some_and(|entry| entry.eq_ignore_ascii_case(word) && !word.contains(&b' '))
    })
}

pub(crate) fn ends_with_ignore_case(bytes: &[u8], suffix: &str) -> bool {
    bytes.len().checked_sub(suffix.len()).is_some_and(|start| bytes[start..].eq_ignore_ascii_case(suffix.as_bytes()))
}

pub(crate) fn trim_span(text: &[u8], span: Span) -> Span {
    let bytes = text.get(span.clone()).unwrap_or_default();
    let start = span.start.min(span.end) + bytes.len() - bytes.trim_ascii_start().len();
    start..start + bytes.trim_ascii().len()
}

/// Returns the content of the string literal that opens at `offset`, if it closes on the same line.
pub(crate) fn find_quoted(line: &Line, offset: usize) -> Option<Span> {
    const MAX_LITERAL_BYTES: usize = 64 * 1024;
    let (&quote, rest) =
        line.get_bytes_after(offset, MAX_LITERAL_BYTES).split_first().filter(|(quote, _)| is_quote(**quote))?;
    let mut index = 0;
    loop {
        index += memchr::memchr2(quote, b'\\', rest.get(index..)?)?;
        // YAML and SQL escape a single quote by doubling it.
        let is_doubled = index > 0 && quote == b'\'' && rest.get(index + 1) == Some(&quote);
        if rest[index] == quote && !is_doubled {
            return Some(offset + 1..offset + 1 + index);
        }
        index += 2;
    }
}
