//! Finds the credentials of this process's environment, which a child inherits and so may print.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::Span;
use crate::keys::classify_key;
use crate::values::is_distinctive;

static CREDENTIALS: LazyLock<Vec<Finder<'static>>> = LazyLock::new(|| {
    let variables = std::env::vars_os().map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes()));
    let credentials = variables.filter(|(name, value)| classify_key(name).is_some() && is_distinctive(value));
    credentials.map(|(_, value)| Finder::new(&value).into_owned()).collect()
});

/// Adds the credentials that start in `part` of `text` to `spans`.
pub(crate) fn find_credentials(text: &[u8], part: &Span, spans: &mut Vec<Span>) {
    for finder in CREDENTIALS.iter() {
        let length = finder.needle().len();
        let starts = finder.find_iter(&text[part.start..text.len().min(part.end + length - 1)]);
        spans.extend(starts.map(|index| part.start + index..part.start + index + length));
    }
}
