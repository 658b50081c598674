//! Classifies and redacts the content of a file.

/// The content of a larger file is neither copied nor compared.
pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;

pub(crate) fn is_binary(content: &[u8]) -> bool {
    content.contains(&0)
}

/// Returns `content` with its secret values redacted, or `None` if it has none.
pub(crate) fn redact_content(content: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(content);
    let redacted = thresh_secrets::redact(&text);
    (redacted != text).then(|| redacted.into_owned())
}
