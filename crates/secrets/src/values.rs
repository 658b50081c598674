//! Distinguishes a secret value from a placeholder, a reference, a type or prose.

use bstr::ByteSlice;

use crate::REDACTION_MARK;
use crate::keys::{KeyClass, classify_key, is_environment_name, split_words};
use crate::line::{count_leading, is_listed, is_word_byte};

/// Literals, type names, status words and conventional sample values.
const NON_SECRET_WORDS: &str = "true false yes no on off null nil none undefined empty unset string str text bytes \
    int integer number bool boolean any unknown object array optional required default hidden redacted masked \
    filtered sensitive encrypted enabled disabled missing invalid incorrect expired error failed ok read write \
    password passwd pass pwd secret token key apikey value test testing foo bar baz abc dummy fake mock sample \
    placeholder todo option flag argument authentication bearer basic inherit ask prompt identifier operator";
const PROSE_WORDS: &str = "the a an to of is are was be for if or and not in on with that this your you must \
    can cannot should will from as by at it no too has please use used when";

/// Returns true if `value`, a literal, is a secret under a key of `class`.
pub(crate) fn is_secret_value(value: &[u8], class: KeyClass) -> bool {
    !is_placeholder(value)
        && match class {
            KeyClass::Password => !is_prose(value),
            KeyClass::Token => value.len() >= 8 && !value.contains(&b' ') && is_generated(value),
            KeyClass::Random => value.len() >= 16 && !value.contains(&b' ') && is_random(value),
        }
}

pub(crate) fn is_placeholder(value: &[u8]) -> bool {
    const TEMPLATE_PARTS: [&str; 9] = ["${", "{{", "$(", "#{", "%(", "<%", "...", "…", REDACTION_MARK];
    const SAMPLE_WORDS: &str = "your yourpassword placeholder dummy fake xxx xxxx here";
    let [first, .., last] = *value else { return true };
    let is_enclosed = matches!((first, last), (b'<', b'>') | (b'{', b'}') | (b'[', b']') | (b'(', b')'))
        || first == last && b"%@".contains(&first);
    let is_variable = first == b'$' && is_identifier(&value[1..]) && {
        is_environment_name(&value[1..]) || !value.iter().any(u8::is_ascii_digit)
    };
    let is_path =
        ["/", "./", "../", "~/", "http://", "https://", "arn:"].iter().any(|item| value.starts_with_str(item))
            && (first != b'/' || value.contains(&b'.') || !is_random(value));
    value.len() < 3
        || is_enclosed
        || is_variable
        || is_path
        || is_version(value)
        || value.iter().all(|byte| !byte.is_ascii_alphanumeric() || b"xX".contains(byte))
        || TEMPLATE_PARTS.iter().any(|part| value.contains_str(part))
        || is_listed(NON_SECRET_WORDS, value.trim_end_with(|character| ".,:;?".contains(character)))
        || value.len() < 60 && !is_random(value) && split_words(value).iter().any(|item| is_listed(SAMPLE_WORDS, item))
}

/// Returns true for a version or a range such as `^1.2.1`.
fn is_version(value: &[u8]) -> bool {
    let number = &value[count_leading(value, |byte| b"^~>=v".contains(&byte))..];
    number.contains(&b'.') && number.split_str(".").all(|part| part.len() <= 3 && part.iter().all(u8::is_ascii_digit))
}

/// Returns true for two or more words in camel case, with at most one digit at the end.
pub(crate) fn is_camel_case_name(value: &[u8]) -> bool {
    let letters = &value[..value.len().saturating_sub(1)];
    let words = split_words(value);
    letters.iter().all(u8::is_ascii_alphabetic) && words.len() >= 2 && words.iter().all(|word| word.len() >= 2)
}

pub(crate) fn is_prose(value: &[u8]) -> bool {
    let words = || value.split(|byte| *byte == b' ');
    value.contains(&b' ')
        && (words().count() > 8
            || value.ends_with(b" ")
            || value.ends_with(b":")
            || words().any(|word| is_listed(PROSE_WORDS, word) || is_listed("password secret token key", word)))
        || is_listed(PROSE_WORDS, value)
}

/// Returns true if `value` only repeats the name of `key` or names a variable, as in `API_KEY = "x-api-key"`.
pub(crate) fn is_key_name(value: &[u8], key: &[u8]) -> bool {
    if !value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_-. ".contains(byte) || key.contains(byte)) {
        return false;
    }
    let (value_words, key_words) = (split_words(value), split_words(key));
    let is_shared = |word: &&[u8]| key_words.iter().any(|other| other.eq_ignore_ascii_case(word));
    value_words.iter().all(is_shared) || is_environment_name(value) && classify_key(value).is_some()
}

pub(crate) fn is_identifier(value: &[u8]) -> bool {
    value.first().is_some_and(|byte| !byte.is_ascii_digit()) && value.iter().all(|byte| is_word_byte(*byte))
}

/// Returns true if `value`, which is unquoted, has the syntax of a call, an index, a generic type or a member access.
pub(crate) fn is_expression(value: &[u8]) -> bool {
    let value = &value[count_leading(value, |byte| b"&*!:@$".contains(&byte))..];
    let (name, rest) = value.split_at(count_leading(value, |byte| is_word_byte(byte) || b".?".contains(&byte)));
    let is_member = name.contains(&b'.') && rest.is_empty() && !name.iter().any(u8::is_ascii_digit);
    let is_applied = ["(", "[", "<", "::", "->", "!(", "{"].iter().any(|operator| rest.starts_with_str(operator));
    let has_arguments = ["()", "(\"", "('", "[\"", "['"].iter().any(|start| rest.starts_with_str(start));
    is_member
        || has_arguments
        || is_applied && (name.is_empty() || !is_generated(value) || b")]>(,;{".contains(&rest[rest.len() - 1]))
}

/// Returns true if `value` mixes letters and digits, or is random.
pub(crate) fn is_generated(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic) || is_random(value)
}

/// Returns true if the character class changes more often in `value` than it does in an identifier.
pub(crate) fn is_random(value: &[u8]) -> bool {
    let change_count = value.array_windows().filter(|[left, right]| {
        left.is_ascii_digit() && right.is_ascii_alphabetic()
            || left.is_ascii_alphabetic() && right.is_ascii_digit()
            || left.is_ascii_lowercase() && right.is_ascii_uppercase()
    });
    let bytes_per_change = if value.iter().any(u8::is_ascii_digit) { 6 } else { 5 };
    value.len() >= 12 && change_count.count() * bytes_per_change > value.len()
}

/// Default passwords that are also ordinary words of a log.
const COMMON_WORDS: &str = "postgres postgresql rabbitmq keycloak localhost production development administrator \
    database wordpress minioadmin anonymous username";

/// Returns true if `value` is unlikely to occur in a text by coincidence.
pub(crate) fn is_distinctive(value: &[u8]) -> bool {
    value.len() >= if is_generated(value) { 7 } else { 8 }
        && value.iter().any(u8::is_ascii_alphabetic)
        && !is_placeholder(value)
        && !is_listed(COMMON_WORDS, value)
        && !(is_environment_name(value) && value.contains(&b'_') && !is_generated(value))
}
