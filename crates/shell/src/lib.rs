//! Static analysis of a bash command line.
//!
//! [`analyze`] parses a command with tree-sitter-bash and evaluates it symbolically into a [`CommandAnalysis`].
//! Only [`PathExpression::resolve`] and [`MovedFile::resolve`] access the file system.
//!
//! ```
//! let analysis = thresh_shell::analyze("cd src && timeout 5 sed -n '301,800p' a.py");
//! assert_eq!(analysis.output_kind, thresh_shell::OutputKind::File("a.py".into()));
//! assert_eq!(analysis.first_line, Some(301));
//! ```
//!
//! After a syntax error, or past one of the [`limits`], the analysis covers the part that was parsed, and
//! `has_unidentified_source` and `masks_exit_status` are true.

mod effects;
mod evaluate;
mod expand;
mod kind;
pub mod limits;
mod line_range;
mod options;
mod parse;
mod path;
mod printers;
mod programs;
mod sanitize;
mod script_writes;
mod sensitive;
mod stream;
mod summary;
mod syntax;
mod wrappers;

pub use effects::OverwrittenFile;
pub use evaluate::{CommandAnalysis, analyze};
pub use kind::OutputKind;
pub use path::{MovedFile, PathExpression, file_name};
pub use sanitize::sanitize;
pub use sensitive::NamedFile;
