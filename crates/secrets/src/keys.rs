//! Classifies the name of a setting, field, flag or column.

use crate::line::{count_leading, ends_with_ignore_case, is_listed};

/// Every name that [`classify_key`] accepts contains one of these.
pub(crate) const KEYWORDS: [&str; 11] =
    ["pass", "pwd", "_pw", "psk", "secret", "token", "key", "auth", "credential", "cookie", "sig="];

/// What a value must look like to count as a secret under a given key.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum KeyClass {
    /// Any literal.
    Password,
    /// A literal that is not a word, because the key has other meanings too.
    Token,
    /// Only a long random literal.
    Random,
}

const PASSWORD_SUFFIXES: [&str; 9] =
    ["password", "passwd", "passphrase", "passcode", "secret", "apikey", "secretkey", "authtoken", "requirepass"];
/// Words that can follow a credential word without changing its meaning.
const NEUTRAL_WORDS: &str = "value string data base base64 b64 hash plain prod production dev staging old new";
/// Final words of a key whose value describes a credential.
const DESCRIPTOR_WORDS: &str = "url uri name file path dir id ids type endpoint arn ref env var header field \
    prefix pattern regex version sha sha256 digest fingerprint address algorithm";
const TOKEN_QUALIFIERS: &str = "access auth api refresh bearer bot oauth private secret admin";
const KEY_QUALIFIERS: &str =
    "access private signing encryption master license account client auth app tls shared subscription admin";

pub(crate) fn classify_key(key: &[u8]) -> Option<KeyClass> {
    // A package name ends with its version, as in `libsecret-1-0`, and a sentence with a period.
    if matches!(key, [.., b'-' | b'.', b'0'..=b'9', b'-' | b'.', b'0'..=b'9'] | [.., b'.']) {
        return None;
    }
    let words = split_words(key);
    let significant_count = words.iter().rposition(|word| !is_listed(NEUTRAL_WORDS, word))? + 1;
    let (last, leading) = words[..significant_count].split_last()?;
    let is_qualified = |list| leading.last().is_some_and(|word| is_listed(list, word));
    let is_variable = is_environment_name(key) && !leading.is_empty();
    let is_last = |list| is_listed(list, last);
    if is_qualified("has is use no with show hide reset forgot change require allow enable existing public next page") {
        return None;
    }
    if PASSWORD_SUFFIXES.iter().any(|suffix| ends_with_ignore_case(last, suffix))
        || is_last("pwd psk masterauth rootpw bindpw storepass keypass sshpass accesstoken apitoken")
        || is_last("pass pw") && (is_variable || is_qualified("db smtp mail user admin root auth ssh ftp proxy"))
        || is_last("token") && is_qualified(TOKEN_QUALIFIERS)
        || is_last("key") && is_qualified("api secret")
        || is_last("key") && is_variable && is_qualified(KEY_QUALIFIERS)
    {
        Some(KeyClass::Password)
    } else if is_last("token pass auth authorization credential credentials cookie accesskey privatekey")
        || is_last("key") && is_qualified(KEY_QUALIFIERS)
    {
        Some(KeyClass::Token)
    } else {
        let has_credential_word = leading.iter().any(|word| is_listed("password secret token", word));
        (is_last("sig") || is_last("key") && is_variable || has_credential_word && !is_last(DESCRIPTOR_WORDS))
            .then_some(KeyClass::Random)
    }
}

pub(crate) fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// Returns true for `UPPER_SNAKE_CASE`.
pub(crate) fn is_environment_name(key: &[u8]) -> bool {
    key.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_')
}

/// Splits `key` at non-letters and at camel-case boundaries.
pub(crate) fn split_words(mut key: &[u8]) -> Vec<&[u8]> {
    let mut words = Vec::new();
    loop {
        key = &key[count_leading(key, |byte| !byte.is_ascii_alphabetic())..];
        let upper_count = count_leading(key, |byte| byte.is_ascii_uppercase());
        let lower_count = count_leading(&key[upper_count..], |byte| byte.is_ascii_lowercase());
        let length = if upper_count > 1 && lower_count > 0 { upper_count - 1 } else { upper_count + lower_count };
        if length == 0 {
            return words;
        }
        words.push(&key[..length]);
        key = &key[length..];
    }
}
