//! Finds passwords in URLs and in positional connection syntax.

use bstr::ByteSlice;

use crate::Span;
use crate::keys::is_key_byte;
use crate::line::{Line, count_leading, count_trailing, is_quote};
use crate::values::{is_placeholder, is_random};

pub(crate) const PGPASS_KEYWORDS: [&str; 4] = [":5432:", ":5433:", ":6432:", ":*:"];
const MAX_URL_BYTES: usize = 1024;

fn is_url_byte(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !is_quote(byte) && !b"<>\\".contains(&byte)
}

/// Returns the password, or a token in place of the user name, of the URL whose authority begins at `start`.
pub(crate) fn find_userinfo(line: &Line, start: usize) -> Option<Span> {
    let rest = line.get_bytes_after(start, MAX_URL_BYTES);
    let first_separator = rest.find_byte(b'@')?;
    let url = &rest[..count_leading(rest, is_url_byte)];
    let authority = &url[..url.find_byteset("/?#").unwrap_or(url.len())];
    let userinfo = match authority.rfind_byte(b'@') {
        Some(end) => &url[..end],
        // A password with an unescaped `/`, `?` or `#` follows a colon that no port number follows.
        None => {
            let (user, port) = authority.split_once_str(":")?;
            let is_port = port.iter().all(u8::is_ascii_digit) || port.find_byteset("${*]").is_some();
            url.get(..first_separator).filter(|_| !is_port && user.iter().all(|byte| is_key_byte(*byte)))?
        }
    };
    match userinfo.split_once_str(":") {
        Some((user, password)) if !is_random(user) || !password.is_empty() && password != b"x-oauth-basic" => {
            (!is_placeholder(password)).then_some(start + user.len() + 1..start + userinfo.len())
        }
        _ => (userinfo.len() >= 20 && is_random(userinfo)).then_some(start..start + userinfo.len()),
    }
}

/// Returns the password of `user:password@tcp(host)`, which ends at `end`.
pub(crate) fn find_dsn_password(line: &Line, end: usize) -> Option<Span> {
    let before = line.get_bytes_before(end, MAX_URL_BYTES);
    let (_, password) = before[before.len() - count_trailing(before, is_url_byte)..].rsplit_once_str(":")?;
    (!is_placeholder(password)).then_some(end - password.len()..end)
}

/// Returns the password of `host:port:database:user:password`, where the port ends at `port_end`.
pub(crate) fn find_pgpass_password(line: &Line, port_end: usize) -> Option<Span> {
    let rest = line.get_bytes_after(port_end, MAX_URL_BYTES);
    let [database, user, password] = rest.splitn_str(3, ":").collect::<Vec<_>>()[..] else { return None };
    let is_name = |name: &[u8]| {
        name == b"*" || name.iter().all(|byte| is_key_byte(*byte)) && name.iter().any(u8::is_ascii_alphabetic)
    };
    let is_entry =
        is_name(database) && is_name(user) && !password.starts_with(b":") && password.find_byteset(" *").is_none();
    (is_entry && !is_placeholder(password)).then_some(port_end + rest.len() - password.len()..port_end + rest.len())
}
