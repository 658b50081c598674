//! The kind of output that a program prints.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum OutputKind {
    /// All or part of the file at this path.
    File(String),
    SearchHits,
    /// One item per line, such as files, tests or commits.
    Listing,
    Diff,
    Help,
    /// The log of a build or a test run.
    Log,
    /// A file or a diff together with output of another kind.
    Mixed,
    #[default]
    Unknown,
}

impl OutputKind {
    pub fn get_file(&self) -> Option<&str> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}
