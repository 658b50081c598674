//! Environment variables, with the names that pi-toolkit uses.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use ts_rs::TS;

use thresh_os::environment::{read_path_variable, read_variable};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
pub enum CacheLifetime {
    #[serde(rename = "5m")]
    Short,
    #[serde(rename = "1h")]
    Long,
}

/// Relative to the user's message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum DocsPosition {
    Before,
    After,
    Inside,
}

pub(crate) const MAX_MARKERS: usize = 4;

#[derive(Debug, Clone)]
pub(crate) struct Variables {
    pub retention: Option<Retention>,
    pub fold_lifetime: Option<CacheLifetime>,
    pub marker_budget: usize,
    pub debug_markers: bool,
    pub docs_scope: DocsScope,
    pub docs_position: Option<DocsPosition>,
    pub docs_file: Option<PathBuf>,
    /// A message for each variable that was ignored because of an invalid value.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retention {
    None,
    Short,
    Long,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DocsScope {
    Never,
    Always,
    PiOnly,
}

/// Returns a message with the valid values for each invalid variable of this feature.
pub fn list_variable_problems() -> Vec<String> {
    Variables::read().problems
}

impl Variables {
    pub(crate) fn read() -> Self {
        Self::parse(&read_variable)
    }

    pub(crate) fn parse(lookup: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut reader = VariableReader { lookup, problems: vec![] };
        let retentions = [("none", Retention::None), ("short", Retention::Short), ("long", Retention::Long)];
        let lifetimes = [("5m", CacheLifetime::Short), ("1h", CacheLifetime::Long)];
        let budgets = [("1", 1), ("2", 2), ("3", 3), ("4", MAX_MARKERS)];
        let booleans = [("1", true), ("true", true), ("0", false), ("false", false)];
        let scopes = [("never", DocsScope::Never), ("always", DocsScope::Always), ("pi-only", DocsScope::PiOnly)];
        let positions = [
            ("none", None),
            ("prepend-custom-message", Some(DocsPosition::Before)),
            ("append-custom-message", Some(DocsPosition::After)),
            ("user-reminder", Some(DocsPosition::Inside)),
        ];
        Self {
            retention: reader.parse_choice("PI_CACHE_RETENTION", &retentions),
            fold_lifetime: reader.parse_choice("PI_ANCHOR_CACHE_TTL", &lifetimes),
            marker_budget: reader.parse_choice("PI_ANCHOR_CACHE_MARKER_BUDGET", &budgets).unwrap_or(MAX_MARKERS),
            debug_markers: reader.parse_choice("PI_ANCHOR_CACHE_DEBUG", &booleans).unwrap_or(false),
            docs_scope: reader.parse_choice("PI_CLAUDE_OAUTH_REINJECT_SCOPE", &scopes).unwrap_or(DocsScope::Never),
            docs_position: reader
                .parse_choice("PI_CLAUDE_OAUTH_REINJECT_MODE", &positions)
                .unwrap_or(Some(DocsPosition::Before)),
            docs_file: read_path_variable("PI_CLAUDE_OAUTH_DOCS_FILE"),
            problems: reader.problems,
        }
    }
}

struct VariableReader<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    problems: Vec<String>,
}

impl VariableReader<'_> {
    fn parse_choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Option<T> {
        let value = (self.lookup)(name)?;
        let matched = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&value));
        if matched.is_none() {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            self.problems.push(format!("{name}={value} is ignored. Set it to one of: {}.", words.join(", ")));
        }
        matched.map(|(_, choice)| *choice)
    }
}
