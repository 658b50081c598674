//! Finds the value after `--key`, a netrc or configuration directive, or a setter's first argument.

use bstr::ByteSlice;

use super::Key;
use crate::Span;
use crate::keys::{KeyClass, is_environment_name};
use crate::line::{find_quoted, is_blank};
use crate::values::{is_expression, is_generated, is_random};

impl Key<'_> {
    /// Handles a value that only whitespace or a comma separates from the key.
    pub(super) fn find_argument(&self, start: usize) -> Option<Span> {
        let (line, name) = (&self.line, self.name());
        let before = line.get_bytes_before(self.span.start, 200);
        if line.get_bytes_after(start, 1) == b"," {
            let next = line.next().filter(|_| start + 1 == line.end);
            let value = match next {
                Some(next) => find_quoted(&next, next.find_content().start),
                None => find_quoted(line, self.skip_blanks(start + 1)),
            };
            let value = value.filter(|_| start > self.span.end)?;
            let callee = before[..before.len().saturating_sub(1)].trim_ascii_end();
            let is_setter =
                ["define(", "etenv(", "etProperty(", "put(", "set_var("].iter().any(|item| callee.ends_with_str(item));
            let bytes = &line.text[value.clone()];
            let is_flag = name.starts_with(b"--") && !bytes.starts_with(b"-") && !bytes.contains(&b' ');
            // The value or default in any call whose first argument is the key.
            let is_call = callee.ends_with(b"(") && is_generated(bytes);
            return self.check_literal(value).filter(|_| is_setter || is_flag || is_call);
        }
        if start == self.span.end || !is_blank(line.text[self.span.end]) {
            return None;
        }
        let is_flag = name.starts_with(b"-") && start == self.span.end + 1;
        let is_connective = line.get_bytes_after(start, 3) == b"is " || line.get_bytes_after(start, 2) == b"| ";
        let value_start = if is_connective { self.skip_blanks(start + 2) } else { start };
        let is_directive = self.starts_line() && !before.ends_with(b"\"")
            || before.ends_with(b"ENV ")
            || before.ends_with(b"#define ");
        if let Some(value) = find_quoted(line, value_start) {
            let is_sql = name.eq_ignore_ascii_case(b"password") && line.text[value_start] == b'\'';
            let is_closing = self.find_open_quote() == Some(line.text[value_start]);
            let is_literal = is_flag || is_sql || is_directive || is_connective && self.class == KeyClass::Password;
            return self.check_literal(value).filter(|_| is_literal && !is_closing);
        }
        let word = self.find_unquoted(value_start, is_blank);
        let bytes = &line.text[word.clone()];
        let is_last = line.get_bytes_after(word.end, 100).iter().all(|byte| b" \t|".contains(byte));
        let is_netrc = name == b"password" && {
            let mut words = before.rsplit(|byte| is_blank(*byte)).filter(|word| !word.is_empty()).skip(1);
            words.next().is_some_and(|word| word.ends_with(b"login") || word.ends_with(b"machine"))
        };
        let follows_login =
            || line.find_previous().is_some_and(|item| line.text[item.find_content()].starts_with(b"login "));
        let is_setting = || {
            name != b"secret"
                && (name.contains(&b'_') || name.ends_with(b"pass") || start > self.span.end + 1 || follows_login())
        };
        if is_netrc || is_flag && !bytes.starts_with(b"-") && !is_environment_name(bytes) {
            return self.check_literal(word.clone()).filter(|_| !is_expression(bytes) || is_generated(bytes));
        }
        let is_header = line.next().is_some_and(|next| line.text[next.start..next.end].contains_str("---"));
        let is_secret = is_last && is_directive && !is_header && (is_generated(bytes) || is_setting())
            || self.class == KeyClass::Password
                && is_generated(bytes)
                && (is_connective || is_random(bytes) && bytes.find_byteset("\"<>.(").is_none());
        is_secret.then(|| self.check_word(word)).flatten()
    }
}
