//! Answers the JSON lines of `score.py --server`, or with `--features` prints the ranking features of each query.

use std::io::{Write, stdin, stdout};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use thresh_os::CancellationToken;
use thresh_search::{Progress, Scope, list_features, search};

fn main() -> Result<()> {
    let prints_features = std::env::args().any(|argument| argument == "--features");
    for line in stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let query = request["query"].as_str().context("query must be a string")?;
        let scope = request["repo"].as_str().and_then(|repo| Scope::resolve(repo, Path::new(".")));
        let scope = scope.context("repo must be a directory")?;
        let reply = if prints_features {
            json!(list_features(&scope, query)?)
        } else {
            let answer = search(&scope, query, Progress::default(), &CancellationToken::new())?;
            json!({ "out": format!("{}[{}]", answer.body, answer.clauses.join("; ")) })
        };
        writeln!(stdout(), "{reply}")?;
    }
    Ok(())
}
