//! Parses text into lines and structure, independently of any query.
//!
//! A [`Reader`] decodes bytes into [`Fragment`]s, and a [`Document`] stores them as pieces: lines, or parts of long
//! lines. [`ContentType::detect`] classifies a document, [`Outline`] finds its sections, and [`split_passages`] groups
//! its pieces into the units that are ranked. There is no shared state, so documents can be parsed in parallel.
//!
//! ```
//! use thresh_document::{ContentType, Document, Origin, Outline};
//!
//! let document = Document::load(&mut std::io::Cursor::new("def evict():\n    pass\n"), Origin::File.into())?;
//! let content_type = ContentType::detect(&document, Some("cache.py")).unwrap_or(ContentType::Log);
//! assert_eq!(Outline::new(&document, content_type).sections[0].name, "evict");
//! # std::io::Result::Ok(())
//! ```

mod content_type;
mod detection;
mod document;
mod language;
mod numbering;
mod outline;
mod passages;
mod position;
mod reader;
mod table;
mod titles;
pub mod words;

pub use content_type::ContentType;
pub use document::{Document, Window, measure_indentation, split_fragment};
pub use language::Language;
pub use numbering::LineNumbering;
pub use outline::{Outline, Section, parse_hit_path};
pub use passages::{Passage, split_passages};
pub use position::{LineRange, Position};
pub use reader::{Fragment, Origin, ReadOptions, Reader, Source, count_lines};
pub use table::{TableLayout, is_header_row};
pub use titles::{find_titles, skip_and_collect_titles};
