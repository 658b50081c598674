//! Answers a question about a directory with excerpts of its best files. It stores no index.
//!
//! [`search`] lists the files of a [`Scope`] and scans them in parallel. Depending on the intent, the [`Answer`] holds
//! ranked excerpts, the references to a name, or a map. Only the best few files are parsed, and the selector ranks their
//! passages. A search that is given the [`Progress`] of an earlier answer continues it.
//!
//! ```
//! use thresh_search::{Progress, Scope, search};
//!
//! let directory = tempfile::tempdir()?;
//! std::fs::write(directory.path().join("cache.py"), "def evict():\n    pass\n")?;
//! let scope = Scope::resolve(".", directory.path()).unwrap();
//! let answer = search(&scope, "evict", Progress::default(), &thresh_os::CancellationToken::new())?;
//! assert_eq!(answer.body, "### cache.py\n@@ 1-2\ndef evict():\n    pass\n");
//! # anyhow::Ok(())
//! ```

mod answer;
mod definition;
mod excerpts;
mod file_kind;
mod imports;
mod map;
mod parallel;
mod question;
mod ranking;
mod references;
mod scanner;
mod scope;
mod selection;
mod source_file;
mod tree;

use anyhow::Result;
use thresh_os::CancellationToken;

pub use answer::{Answer, Progress};
use question::{Goal, Question};
pub use scope::Scope;
use tree::Tree;

/// Returns the part of the answer to `intent` that `progress` does not include.
///
/// Fails if `scope` exceeds a size limit, if it is a glob that matches no file, or on cancellation.
pub fn search(scope: &Scope, intent: &str, progress: Progress, cancellation: &CancellationToken) -> Result<Answer> {
    let (tree, question) = (Tree::list_files(scope, cancellation)?, Question::parse(intent));
    let mut answer = Answer::new(progress);
    match question.goal {
        Goal::Map => map::write_map(&tree, &mut answer)?,
        Goal::References if references::write_references(&tree, &question, &mut answer)? => {}
        Goal::References | Goal::Excerpts => {
            excerpts::write_excerpts(&tree, &question, &ranking::rank_files(&tree, &question)?, &mut answer)?;
        }
    }
    answer.clauses.extend(tree.describe_unsearched_files());
    Ok(answer)
}

/// Returns the path and the named ranking features of each candidate file, for `eval/retrieval/train.py`.
#[doc(hidden)]
pub fn list_features(scope: &Scope, intent: &str) -> Result<Vec<(String, impl serde::Serialize)>> {
    let cancellation = CancellationToken::new();
    let tree = Tree::list_files(scope, &cancellation)?;
    let ranking = ranking::rank_files(&tree, &Question::parse(intent))?;
    Ok(ranking.files.iter().map(|ranked| (ranked.file.path.clone(), ranked.features.clone())).collect())
}
