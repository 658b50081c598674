//! Detects and redacts credentials.
//!
//! [`is_secret_file`] classifies a path. [`redact`] replaces the secret values of a text in memory, and
//! [`StreamRedactor`] those of a text of any size. [`KnownValues`] carries values from one text to another.
//!
//! One keyword search (`scanner`) finds candidate offsets, and a hand-written rule checks each of them.
//!
//! ```
//! assert_eq!(thresh_secrets::redact("mysql -uroot -pswordfish"), "mysql -uroot -p[REDACTED]");
//! assert!(!thresh_secrets::contains_secret(r#"password = request.form["password"]"#));
//! ```

mod assignments;
mod commands;
mod decoded;
mod environment;
mod file_sections;
mod keys;
mod known_values;
mod kubernetes;
mod line;
mod markup;
mod paths;
mod private_keys;
mod scanner;
mod span_writer;
mod stream;
mod tables;
mod tokens;
mod urls;
mod values;

use std::borrow::Cow;

pub use known_values::KnownValues;
pub use paths::is_secret_file;
pub use stream::StreamRedactor;

/// Replaces each secret value.
pub const REDACTION_MARK: &str = "[REDACTED]";

/// A range of byte offsets.
type Span = std::ops::Range<usize>;

/// Returns `text` with each secret value replaced by [`REDACTION_MARK`]. Line numbers do not change.
pub fn redact(text: &str) -> Cow<'_, str> {
    KnownValues::default().redact(text)
}

/// Returns true if [`redact`] would change `text`.
pub fn contains_secret(text: &str) -> bool {
    !scanner::scan_text(text.as_bytes()).is_empty()
}
