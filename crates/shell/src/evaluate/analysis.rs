//! The result of the analysis.

use crate::effects::OverwrittenFile;
use crate::kind::{OutputKind, combine_kinds};
use crate::path::{MovedFile, PathExpression};
use crate::sensitive::NamedFile;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CommandAnalysis {
    /// Files with different extensions count as different kinds; see [`CommandAnalysis::output_kind_by`].
    pub output_kind: OutputKind,
    /// One pipeline of a known kind prints the output, and not a script or several commands.
    pub is_single_known_command: bool,
    /// The files whose content the output may show.
    pub source_files: Vec<PathExpression>,
    /// The output may show a file that is not in `source_files`.
    pub has_unidentified_source: bool,
    /// The output is the complete current text of the only source file, with or without line numbers.
    pub is_verbatim: bool,
    /// Output lines may differ from the lines of the source files, as with `jq`, `cut` or `grep`, or because they
    /// come from a git revision or another host.
    pub is_transformed: bool,
    /// The output is a contiguous range of the only source file, which starts at this 1-based line.
    pub first_line: Option<u64>,
    /// `head` or `tail` prints a `==> file <==` title before each file.
    pub has_file_titles: bool,
    pub overwritten_files: Vec<OverwrittenFile>,
    pub moved_files: Vec<MovedFile>,
    /// The files that are written, edited, moved or removed.
    pub modified_files: Vec<PathExpression>,
    /// Every operand that may name a printed file, local or remote.
    pub named_files: Vec<NamedFile>,
    /// The command prints environment variables, or reads a secret manager.
    pub lists_environment: bool,
    /// The command without comments, a leading `cd`, and trailing output truncation.
    pub summary: String,
    /// Exit status 0 does not prove that the summarized command succeeded.
    pub masks_exit_status: bool,
    pub(crate) kinds: Vec<Vec<OutputKind>>,
}

impl CommandAnalysis {
    /// `output_kind` under the caller's file classification. A file of `log_kind` does not make the output mixed.
    pub fn output_kind_by<K: PartialEq>(&self, classify_path: impl Fn(&str) -> Option<K>, log_kind: K) -> OutputKind {
        combine_kinds(&self.kinds, classify_path, log_kind)
    }
}
