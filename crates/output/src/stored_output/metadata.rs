//! The metadata that is stored beside an output.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use thresh_document::{LineNumbering, Origin};
use thresh_selector::OutputHints;

use super::staleness::compute_fingerprint;
use crate::request::Request;

const FORMAT_VERSION: u32 = 1;

/// Everything that is needed to curate a stored output again for another intent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OutputMetadata {
    #[serde(rename = "v")]
    format_version: u32,
    #[serde(rename = "fromCommand")]
    is_command_output: bool,
    #[serde(rename = "path")]
    pub(super) path: Option<String>,
    #[serde(rename = "exitCode")]
    pub(super) exit_code: Option<i32>,
    /// The command line without the arguments that could be credentials.
    #[serde(rename = "command")]
    command: Option<String>,
    /// For a page of a directory read, the state from which the next page is searched for.
    #[serde(rename = "search", default, skip_serializing_if = "Option::is_none")]
    pub search_state: Option<serde_json::Value>,
    /// The tool whose savings an expansion is subtracted from.
    #[serde(rename = "tool")]
    pub tool: Option<String>,
    /// The files whose content the output contains.
    #[serde(rename = "files")]
    pub files: Vec<PathBuf>,
    /// A line that precedes every expansion, such as a warning that the text is untrusted.
    #[serde(rename = "notice")]
    pub notice: Option<String>,
    /// The file line number of the output's first line, if it is known and greater than 1.
    #[serde(rename = "firstLine", default, skip_serializing_if = "Option::is_none")]
    first_line: Option<u64>,
    /// The fingerprint of each of `files` at the time of saving.
    #[serde(rename = "fingerprints", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) fingerprints: BTreeMap<PathBuf, String>,
    /// The directory that the paths in search hits are relative to.
    #[serde(rename = "searchRoot", default, skip_serializing_if = "Option::is_none")]
    pub search_root: Option<PathBuf>,
    /// The output shows file content at unknown positions, which `command` may no longer indicate.
    #[serde(rename = "outputLines", default, skip_serializing_if = "std::ops::Not::not")]
    has_output_numbering: bool,
}

impl OutputMetadata {
    pub fn new(request: &Request) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            is_command_output: request.origin == Origin::Command,
            path: request.path.map(str::to_owned),
            exit_code: request.exit_code,
            command: request.command.map(thresh_shell::sanitize),
            search_state: None,
            tool: None,
            files: Vec::new(),
            notice: None,
            first_line: Some(request.get_numbering().first_line()).filter(|line| *line > 1),
            fingerprints: BTreeMap::new(),
            search_root: None,
            has_output_numbering: request.get_numbering() == LineNumbering::OutputLines,
        }
    }

    /// Sets `files` and records their current fingerprints.
    pub fn record_source_files(&mut self, files: Vec<PathBuf>) {
        let fingerprint = |file: &PathBuf| Some((file.to_str()?.into(), compute_fingerprint(file).ok()?));
        self.fingerprints = files.iter().filter_map(fingerprint).collect();
        self.files = files;
    }

    /// Returns `text`, preceded by `notice` if there is one.
    pub fn prepend_notice(&self, text: String) -> String {
        match &self.notice {
            Some(notice) => format!("{notice}\n{text}"),
            None => text,
        }
    }

    pub(super) fn check_format_version(&self) -> Result<()> {
        let version = self.format_version;
        ensure!(version <= FORMAT_VERSION, "this output was saved by a later Thresh, in format {version}");
        Ok(())
    }

    pub(super) fn origin(&self) -> Origin {
        if self.is_command_output { Origin::Command } else { Origin::File }
    }

    /// Returns hints whose numbering is that of the output's first excerpt.
    pub(super) fn derive_hints(&self) -> OutputHints {
        let hints = Request { command: self.command.as_deref(), ..Request::default() }.get_hints().into_owned();
        // Without `firstLine`, the first excerpt was numbered from 1 whatever the command printed.
        let numbering = LineNumbering::new(
            self.first_line,
            self.has_output_numbering || hints.numbering != LineNumbering::FromStart,
        );
        OutputHints { numbering, ..hints }
    }
}
