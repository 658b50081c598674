//! Finds passwords in options whose meaning depends on the program, such as `mysql -p`.

use bstr::ByteSlice;

use crate::Span;
use crate::keys::KeyClass;
use crate::line::{Line, count_leading, find_quoted, is_blank, is_quote, is_word_byte};
use crate::values::is_secret_value;

const MAX_COMMAND_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OptionSyntax {
    /// `-pVALUE`; a separate word is another argument.
    Attached,
    /// `-p VALUE` or `-pVALUE`.
    Separate,
    /// `-u USER:VALUE`.
    UserAndPassword,
}

/// The start of a program's name, and its password options.
pub(crate) const PROGRAMS: [(&str, &[&str], OptionSyntax); 14] = [
    ("mysql", &["-p"], OptionSyntax::Attached),
    ("mariadb", &["-p"], OptionSyntax::Attached),
    ("7z ", &["-p"], OptionSyntax::Attached),
    ("sshpass", &["-p"], OptionSyntax::Separate),
    ("mongo", &["-p"], OptionSyntax::Separate),
    ("login ", &["-p"], OptionSyntax::Separate),
    ("redis-cli", &["-a"], OptionSyntax::Separate),
    ("sqlcmd", &["-P"], OptionSyntax::Separate),
    ("mosquitto_", &["-P"], OptionSyntax::Separate),
    ("unzip ", &["-P"], OptionSyntax::Separate),
    ("ldap", &["-w"], OptionSyntax::Separate),
    ("curl", &["--user", "--proxy-user", "-u", "-U", "-su", "-sSu"], OptionSyntax::UserAndPassword),
    ("http ", &["--auth", "-a"], OptionSyntax::UserAndPassword),
    ("openssl", &["-passin", "-passout", "-pass"], OptionSyntax::UserAndPassword),
];

/// Returns the password argument of the command that starts at `start`. It may be a JSON array, or span lines.
pub(crate) fn find_password_option(line: &Line, start: usize, options: &[&str], syntax: OptionSyntax) -> Option<Span> {
    let is_separator = |byte: u8| is_blank(byte) || is_quote(byte) || byte == b',';
    let name = line.get_bytes_after(start, 40);
    let name_length =
        count_leading(name, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte));
    let is_program = name_length > 0 && name.get(name_length).is_some_and(|byte| is_separator(*byte));
    if !is_program || line.get_bytes_before(start, 1).iter().any(|byte| is_word_byte(*byte)) {
        return None;
    }
    let (mut line, mut offset, mut is_value) = (*line, start + name_length, false);
    while offset < start + MAX_COMMAND_BYTES {
        offset += count_leading(line.get_bytes_after(offset, MAX_COMMAND_BYTES), is_separator);
        let rest = line.get_bytes_after(offset, MAX_COMMAND_BYTES);
        let word = &rest[..count_leading(rest, |byte| !is_blank(byte) && !is_quote(byte))];
        if word.is_empty() || word == b"\\" {
            let is_continued = word == b"\\" || line.text[..line.end].ends_with(b"\",");
            line = line.next().filter(|_| is_continued)?;
            offset = line.skip_prefix();
            continue;
        }
        if matches!(word, b"|" | b"&&" | b"||" | b";") {
            return None;
        }
        let option = options.iter().find(|option| word.starts_with_str(option));
        let mut value = offset..offset + word.len();
        if is_value {
            value = find_quoted(&line, offset - 1).unwrap_or(value);
        } else if let Some(option) = option {
            value.start += option.len() + usize::from(word.get(option.len()) == Some(&b'='));
            let is_attached_string =
                value.is_empty() && !line.get_bytes_before(offset, 1).iter().any(|byte| is_quote(*byte));
            value = find_quoted(&line, value.start).filter(|_| is_attached_string).unwrap_or(value);
        }
        if (is_value || option.is_some()) && !value.is_empty() {
            return check_argument(line.text, value, syntax);
        }
        is_value = option.is_some() && syntax != OptionSyntax::Attached;
        offset += word.len();
    }
    None
}

fn check_argument(text: &[u8], mut value: Span, syntax: OptionSyntax) -> Option<Span> {
    if syntax == OptionSyntax::UserAndPassword {
        value.start += text[value.clone()].find_byte(b':')? + 1;
    }
    let bytes = &text[value.clone()];
    let is_port_mapping = bytes.contains(&b':') && bytes.iter().all(|byte| b"0123456789:.".contains(byte));
    (!is_port_mapping && !bytes.starts_with(b"-") && is_secret_value(bytes, KeyClass::Password)).then_some(value)
}

/// Returns the string literal that follows `IDENTIFIED` in SQL.
pub(crate) fn find_identified_by(line: &Line, keyword_end: usize) -> Option<Span> {
    let rest = line.get_bytes_after(keyword_end, 60);
    let start = keyword_end + rest.to_ascii_lowercase().find("by '")? + 3;
    find_quoted(line, start).filter(|value| is_secret_value(&line.text[value.clone()], KeyClass::Password))
}
