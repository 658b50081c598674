//! Finds the value that follows a credential key: `key=value`, `key: value`, `--key value` and similar syntax.

mod arguments;

use bstr::ByteSlice;

use crate::keys::{KeyClass, classify_key, is_environment_name, is_key_byte};
use crate::line::{
    Line, count_leading, count_trailing, find_quoted, is_blank, is_listed, is_quote, is_word_byte, trim_span,
};
use crate::values::{
    is_camel_case_name, is_expression, is_generated, is_identifier, is_key_name, is_prose, is_random, is_secret_value,
};
use crate::{REDACTION_MARK, Span};

const MAX_KEY_BYTES: usize = 100;
const MAX_UNQUOTED_BYTES: usize = 16 * 1024;
const MAX_BLOCK_LINES: usize = 1000;
const AUTHORIZATION_SCHEMES: &str = "bearer basic token bot apikey negotiate ntlm";

/// A credential key in the text.
pub(crate) struct Key<'a> {
    pub line: Line<'a>,
    pub span: Span,
    pub class: KeyClass,
}

/// Returns the name that contains `offset`.
pub(crate) fn find_name(line: &Line, offset: usize) -> Span {
    offset - count_trailing(line.get_bytes_before(offset, MAX_KEY_BYTES), is_key_byte)
        ..offset + count_leading(line.get_bytes_after(offset, MAX_KEY_BYTES), is_key_byte)
}

impl<'a> Key<'a> {
    pub(crate) fn parse(line: Line<'a>, span: Span) -> Option<Self> {
        if !matches!(
            line.get_bytes_after(span.end, 1),
            [] | [b' ' | b'\t' | b'=' | b':' | b'"' | b'\'' | b'`' | b'<' | b'>' | b',' | b';' | b'|']
        ) {
            return None;
        }
        let name = &line.text[span.clone()];
        let is_parameter =
            matches!(line.get_bytes_before(span.start, 1), b"?" | b"&") && line.get_bytes_after(span.end, 1) == b"=";
        let follows_any = |words: &[&str]| {
            let context = line.text[span.start.saturating_sub(100)..span.start].to_ascii_lowercase();
            words.iter().any(|word| context.contains_str(word))
        };
        let class = match classify_key(name) {
            None if is_parameter && name == b"key" => KeyClass::Random,
            Some(KeyClass::Token) if is_parameter && name == b"token" => KeyClass::Password,
            None if name.eq_ignore_ascii_case(b"key") && follows_any(&["jwt", "signing", "encrypt", "secret"]) => {
                KeyClass::Random
            }
            // `pass` is a password beside a user name or a service, and otherwise a test result or a compiler stage.
            Some(KeyClass::Token) if name == b"PASS" && line.get_bytes_after(span.end, 1) != b"=" => return None,
            Some(KeyClass::Token)
                if name == b"pass" && line.get_bytes_after(span.end, 3) == b" = " && span.start == line.start =>
            {
                KeyClass::Token
            }
            Some(KeyClass::Token) if name.eq_ignore_ascii_case(b"pass") => {
                follows_any(&["user", "smtp", "mail", "login"]).then_some(KeyClass::Password)?
            }
            Some(KeyClass::Token) if is_environment_name(name) && name.ends_with(b"_TOKEN") => {
                if line.is_source_code(span.start) { KeyClass::Token } else { KeyClass::Password }
            }
            class => class?,
        };
        Some(Self { line, span, class })
    }

    pub(crate) fn name(&self) -> &'a [u8] {
        &self.line.text[self.span.clone()]
    }

    /// Returns `value` if that literal is a secret under this key.
    pub(crate) fn check_literal(&self, value: Span) -> Option<Span> {
        let bytes = &self.line.text[value.clone()];
        if let Some((scheme, credential)) = bytes.split_once_str(" ")
            && is_listed(AUTHORIZATION_SCHEMES, scheme)
        {
            let is_secret = !credential.contains(&b' ') && is_secret_value(credential, KeyClass::Password);
            return is_secret.then_some(value.start + scheme.len() + 1..value.end);
        }
        let is_cookie = self.name().ends_with(b"ookie") && bytes.contains(&b'=');
        let is_secret = match is_cookie {
            true => bytes.split_str("; ").any(|cookie| is_secret_value(cookie, self.class) && cookie.len() >= 16),
            false => is_secret_value(bytes, self.class) || self.is_token_setting(bytes),
        };
        (is_secret && !is_key_name(bytes, self.name())).then_some(value)
    }

    /// Adds the secret values that are assigned to this key to `spans`.
    pub(crate) fn find_assigned_values(&self, spans: &mut Vec<Span>) {
        let line = &self.line;
        let closing_count =
            count_leading(line.get_bytes_after(self.span.end, 2), |byte| is_quote(byte) || byte == b']');
        let separator_start = self.skip_blanks(self.span.end + closing_count);
        let separator_length = match line.get_bytes_after(separator_start, 2) {
            b"==" | b"::" | b"=~" => return,
            b"||" | b"??" => return spans.extend(self.find_generated_literal(line, separator_start + 2)),
            b"=>" if closing_count == 0 && line.get_bytes_before(self.span.start, 1) != b":" => return,
            b":=" | b"=>" | b"?=" => 2,
            [b'=' | b':', ..] => 1,
            _ => return spans.extend(self.find_argument(separator_start)),
        };
        let is_colon = line.get_bytes_after(separator_start, separator_length) == b":";
        let opening = line.get_bytes_before(self.span.start, 3);
        // In `"Password:"` the quote after the separator closes a string, and `a ? "token" : b` is a conditional.
        let is_inside_string = closing_count == 0 && self.find_open_quote().is_some();
        if is_colon && opening.contains(&b'?') && separator_start > self.span.end + closing_count {
            return;
        }
        let start = self.skip_blanks(separator_start + separator_length);
        let rest = line.get_bytes_after(start, 5).trim_ascii_end();
        if is_colon && matches!(rest, b"|" | b"|-" | b"|+" | b">" | b">-" | b">+" | b"") {
            return self.find_block(rest.is_empty(), spans);
        }
        if rest.is_empty() || rest == b"(" {
            let next = line.next();
            return spans.extend(next.and_then(|next| self.find_generated_literal(&next, next.skip_prefix())));
        }
        // `auth=("user", "password")`
        if self.name() == b"auth" && rest.starts_with(b"(") {
            let comma = find_quoted(line, start + 1).map(|user| user.end + 1);
            return spans.extend(comma.and_then(|comma| self.find_generated_literal(line, comma + 1)));
        }
        if matches!(rest, b"\"\"\"" | b"'''") && self.class == KeyClass::Password {
            let body = line.iter_following().take(MAX_BLOCK_LINES).map(|next| next.find_content());
            let is_body = |content: &Span| !line.text[content.clone()].starts_with(rest);
            return spans.extend(body.take_while(is_body).filter(|_| !line.is_source_code(start - 400.min(start))));
        }
        if rest.first().is_some_and(|byte| is_quote(*byte)) {
            let is_triple = rest.starts_with(&[rest[0]; 3]);
            if !is_inside_string || self.find_open_quote() != Some(rest[0]) {
                let value = find_quoted(line, start + if is_triple { 2 } else { 0 });
                spans.extend(value.and_then(|value| self.check_literal(value)));
            }
        } else if start == self.span.end + 1 && !is_colon {
            spans.extend(self.find_parameter(start));
        } else {
            spans.extend(self.find_scalar(start, is_colon));
        }
    }

    /// Returns the string literal after the blanks at `offset` if it is a secret and not a word.
    fn find_generated_literal(&self, line: &Line, offset: usize) -> Option<Span> {
        let value = find_quoted(line, offset + count_leading(line.get_bytes_after(offset, MAX_KEY_BYTES), is_blank))?;
        self.check_literal(value).filter(|value| is_generated(&line.text[value.clone()]))
    }

    /// Returns true for a word under a nested `token` key of a configuration file.
    fn is_token_setting(&self, value: &[u8]) -> bool {
        self.name() == b"token"
            && value.len() >= 8
            && value.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'-')
            && self.line.measure_indent() > 0
            && self.line.find_content().start == self.span.start
            && is_secret_value(value, KeyClass::Password)
            && !self.line.is_source_code(self.span.start)
    }

    fn skip_blanks(&self, offset: usize) -> usize {
        offset + count_leading(self.line.get_bytes_after(offset, MAX_KEY_BYTES), is_blank)
    }

    /// Returns the quote of the string literal that contains the key.
    fn find_open_quote(&self) -> Option<u8> {
        let before = self.line.get_bytes_before(self.span.start, 300);
        let index = before.rfind_byteset("\"'`")?;
        let previous = before[..index].trim_ascii_end().last();
        let is_opening = previous.is_none_or(|byte| b"=:,([{+-".contains(byte))
            && !before.get(index + 1).is_some_and(|byte| b",;)]}".contains(byte))
            || before[..index].ends_with(b" ") && before.get(index + 1).is_none_or(|byte| is_key_byte(*byte));
        is_opening.then_some(before[index])
    }

    /// Returns true if only a prefix and indentation precede the key.
    fn starts_line(&self) -> bool {
        self.line.skip_prefix() + self.line.measure_indent() + 1 >= self.span.start
    }

    /// Returns the unquoted text from `start` to the first byte for which `is_end` is true.
    fn find_unquoted(&self, start: usize, is_end: impl Fn(u8) -> bool) -> Span {
        let quote = self.find_open_quote();
        let rest = self.line.get_bytes_after(start, MAX_UNQUOTED_BYTES);
        let is_escape =
            |index: usize| rest[index] == b'\\' && rest.get(index + 1).is_some_and(|item| b"nr\"".contains(item));
        let length = (0..rest.len())
            .take_while(|&index| {
                !is_end(rest[index]) && rest[index] != b'\r' && Some(rest[index]) != quote && !is_escape(index)
            })
            .count();
        trim_span(self.line.text, start..start + length)
    }

    /// Handles `key=value` in an environment, a query string, a connection string, a log or a keyword argument.
    fn find_parameter(&self, start: usize) -> Option<Span> {
        let before = self.line.get_bytes_before(self.span.start, 2);
        let is_query = matches!(before.last(), Some(b'?' | b'&'));
        let word = self.find_unquoted(start, is_blank);
        let is_connection_string = before.contains(&b';')
            || self.line.text[word.clone()].split_once_str(";").is_some_and(|(_, rest)| rest.contains(&b'='));
        if is_query || is_connection_string {
            let terminators: &[u8] = if is_query { b"& \t\"'<>#)" } else { b";\"<" };
            let value = self.find_unquoted(start, |byte| terminators.contains(&byte));
            let is_code = !is_query && self.find_open_quote().is_none() && self.line.is_source_code(start);
            return if is_code { self.check_word(value) } else { self.check_literal(value) };
        }
        let whole = self.find_unquoted(start, |_| false);
        let is_property = !is_environment_name(self.name()) && self.starts_line() || self.find_open_quote().is_some();
        let remainder = &self.line.text[word.end.min(whole.end)..whole.end];
        let is_phrase = is_property && remainder.iter().all(|byte| is_word_byte(*byte) || *byte == b' ');
        let word = self.check_word(word)?;
        Some(if is_phrase && !remainder.is_empty() && !is_prose(remainder.trim_ascii()) { whole } else { word })
    }

    /// Handles `key: value` and `key = value`.
    fn find_scalar(&self, start: usize, is_colon: bool) -> Option<Span> {
        let mut whole = self.find_unquoted(start, |_| false);
        let bytes = &self.line.text[whole.clone()];
        let word = self.find_unquoted(start, is_blank);
        let first = &self.line.text[word.clone()];
        // A declaration with a type, or a YAML tag or anchor, comes before the literal.
        let next = self.skip_blanks(word.end);
        if is_colon && self.line.get_bytes_after(next, 2) == b"= " {
            return self.check_literal(find_quoted(&self.line, next + 2)?);
        }
        if is_colon && next > word.end && (first.starts_with(b"!!") || first.starts_with(b"&")) {
            let literal = find_quoted(&self.line, next).and_then(|value| self.check_literal(value));
            return literal.or_else(|| self.check_word(self.find_unquoted(next, is_blank)));
        }
        whole = trim_span(self.line.text, start..bytes.find(" #").map_or(whole.end, |index| start + index));
        if is_listed(AUTHORIZATION_SCHEMES, first) && next > word.end {
            return self.check_literal(start..self.find_unquoted(next, |byte| is_blank(byte) || is_quote(byte)).end);
        }
        if whole.end <= word.end || first.ends_with(b",") || self.line.get_bytes_after(next, 1) == b"}" {
            return self.check_word(word);
        }
        let bytes = &self.line.text[whole.clone()];
        let is_phrase = self.starts_line() && bytes.find_byteset("(){}[]<>|=,`").is_none() && !bytes.ends_with(b".");
        if self.name().ends_with(b"ookie") || is_phrase && !self.line.is_source_code(start) && !is_prose(bytes) {
            return self.check_literal(whole);
        }
        self.check_word(word).filter(|word| is_generated(&self.line.text[word.clone()]))
    }

    /// Returns `word` without trailing punctuation if it is a secret and not an expression.
    fn check_word(&self, word: Span) -> Option<Span> {
        let raw = &self.line.text[word.clone()];
        let bytes = &raw[..raw.len() - count_trailing(raw, |byte| b",;)}]\"'`:".contains(&byte))];
        let is_terminated = bytes.len() < raw.len();
        let value = self.check_literal(word.start..word.start + bytes.len())?;
        if raw.starts_with(REDACTION_MARK.as_bytes()) || raw.starts_with(b"\\") || raw.starts_with(b"%s") {
            return None;
        }
        let is_variable = is_environment_name(self.name()) && word.start == self.span.end + 1;
        let is_setting = is_environment_name(self.name())
            && self.line.get_bytes_after(self.span.end, 1) == b":"
            && is_identifier(bytes)
            && bytes[0].is_ascii_lowercase();
        if (is_variable || is_setting) && !is_terminated && raw.find_byteset("([").is_none() {
            return Some(value);
        }
        let name = &bytes[count_leading(bytes, |byte| b"&*!@$:-".contains(&byte))..];
        let name = &name[..name.find_byteset(",;)}").unwrap_or(name.len())];
        let is_name = name.iter().all(|byte| is_word_byte(*byte) || b".?!".contains(byte));
        let is_reference = is_name && !is_generated(name) && is_identifier(name) && {
            // A type, a variable that is named after the key, or an element of an argument list.
            is_terminated && !raw.ends_with(b"}") && self.starts_line()
                || is_terminated && self.line.get_bytes_before(self.span.start, 200).contains(&b'(')
                || name.iter().any(u8::is_ascii_uppercase)
                    && classify_key(name).is_some()
                    && name[0].is_ascii_lowercase()
        };
        let is_yaml = self.line.get_bytes_after(self.span.end, 2) == b": " && self.starts_line();
        let is_variable_name = is_name && (name.len() < 6 || classify_key(name).is_some());
        let is_code = is_reference
            || raw.ends_with(b",") && is_camel_case_name(name)
            || is_expression(raw)
            || is_expression(bytes) && !is_random(bytes)
            || (is_variable_name && (is_terminated || !is_yaml) || !is_generated(bytes))
                && self.line.is_source_code(word.start);
        (!is_code).then_some(
            if is_terminated && !is_name && self.starts_line() && word.end == self.line.end && !raw.ends_with(b",") {
                word
            } else {
                value
            },
        )
    }

    /// Handles a YAML scalar on the following lines. Without a block indicator, it must not be a nested mapping.
    fn find_block(&self, is_plain: bool, spans: &mut Vec<Span>) {
        if !self.starts_line() {
            return;
        }
        let (text, indent) = (self.line.text, self.line.measure_indent());
        let body = self.line.iter_following().take(if is_plain { 2 } else { MAX_BLOCK_LINES });
        let body =
            body.filter(|line| !line.find_content().is_empty()).take_while(|line| line.measure_indent() > indent);
        let body: Vec<Span> = body.map(|line| line.find_content()).collect();
        let Some(first) = body.first() else { return };
        let bytes = &text[first.clone()];
        if is_plain {
            let is_scalar =
                body.len() == 1 && bytes.find_byteset(" :").is_none() && !text[..first.start].ends_with(b"- ");
            let value = is_scalar.then(|| self.check_word(first.clone())).flatten();
            spans.extend(value.map(|_| first.clone()));
        } else if self.class == KeyClass::Password && !bytes.contains_str("{{") || is_secret_value(bytes, self.class) {
            spans.extend(body);
        }
    }
}
