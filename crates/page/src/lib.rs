//! Extracts the main content of a web page as Markdown. Performs no network or file I/O.
//!
//! [`extract()`] converts bytes to a [`Page`] or a [`PageError`] in four steps:
//!
//! 1. [`parse()`] builds the DOM tree and enforces the size limits.
//! 2. `outline` flattens it into blocks of text (paragraphs, cells, code) and their enclosing elements.
//! 3. `select` classifies the blocks, using Readability's result and two trained models.
//! 4. `markdown` renders the selected blocks.
//!
//! [`extract_all`] also returns what step 3 omitted. [`pdf::extract`] returns the text of a PDF.
//!
//! ```
//! let html = b"<nav>Home</nav><p>Read <a href=/guide>the guide</a> first.</p>";
//! let page = thresh_page::extract(html, None, Some("https://example.com/")).unwrap();
//! assert_eq!(page.markdown, "Read [the guide](https://example.com/guide) first.");
//! ```

mod analysis;
mod charset;
mod error;
mod extract;
#[doc(hidden)]
pub mod fitting;
mod head;
mod interstitial;
mod limits;
mod markdown;
mod outline;
mod parse;
pub mod pdf;
mod readability;
mod select;
mod stylesheet;

pub use charset::decode_text;
pub use error::PageError;
pub use extract::{CalloutLines, LineKind, OmittedContent, Page, SCRIPT_NOTICE, extract, extract_all};
pub use limits::{MAX_BYTES, MAX_DEPTH, MAX_NODES};
pub use parse::parse;
pub use select::preload_models;
pub use stylesheet::find_linked_sheets;
