//! `thresh deploy`: writes the phases out as files for the user to edit.

mod file;
mod listing;
mod opencode;
mod permissions;
mod prompter;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use file::{PhaseFile, Source};
pub use listing::{list_acp_models, list_native_models};
pub use opencode::{OPENCODE_DIRECTORY, convert_opencode};
pub use prompter::AnswerInput;
use prompter::Prompter;
use thresh_text::terminal::strip_control_sequences;

use crate::phases::{self, BUILT_IN, Phases};

/// The current and the new content of one phase file.
struct PlannedFile {
    name: String,
    path: PathBuf,
    before: Option<PhaseFile>,
    file: PhaseFile,
    /// An import that is saved under another name, because the user edited the file.
    conflicting_import: Option<PhaseFile>,
}

/// Writes the phase files after reading all answers from `input`, if given. Returns false if any file failed.
pub fn deploy_phases(
    agent_directory: &Path,
    import: Option<&Path>,
    input: Option<AnswerInput>,
    output: &mut dyn Write,
) -> Result<bool> {
    let mut problems = Vec::new();
    let mut import_notes = Vec::new();
    let import_directory = |directory| opencode::import_agents(directory, &mut import_notes, &mut problems);
    let mut imports = import.map(import_directory).transpose()?.unwrap_or_default();
    let mut sources: Vec<(String, Source, String)> = (BUILT_IN.iter())
        .map(|(name, text)| match imports.remove(*name) {
            Some(text) => (name.to_string(), Source::OpenCode, text),
            None => (name.to_string(), Source::BuiltIn, text.to_string()),
        })
        .collect();
    sources.extend(imports.into_iter().map(|(name, text)| (name, Source::OpenCode, text)));

    let (directory, phases) = (phases::get_phase_directory(agent_directory), Phases::load(agent_directory));
    let (mut planned, mut unreadable_paths) = (Vec::new(), Vec::new());
    for (name, source, text) in sources {
        let path =
            find_existing_path(&phases, &directory, &name).unwrap_or_else(|| directory.join(format!("{name}.md")));
        match plan_file(name, &path, source, &text) {
            Ok(phase) => planned.push(phase),
            Err(error) => {
                problems.push(format!("{} was left as it is: {error:#}", path.display()));
                unreadable_paths.push(path.display().to_string());
            }
        }
    }
    let catalog = listing::NativeCatalog::new();
    let is_interactive = input.is_some();
    if let Some(AnswerInput { reader, is_terminal }) = input {
        let mut prompter = Prompter::start(AnswerInput { reader, is_terminal }, output, &catalog)?;
        planned.iter_mut().try_for_each(|phase| prompter.configure_phase(&phase.name, &mut phase.file))?;
        writeln!(output)?;
    }

    thresh_os::private::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;
    let mut lines = vec![format!("Phases in {}", directory.display())];
    for phase in &planned {
        match phase.write_file() {
            Ok(status) => lines.push(format!("  {:<18} {status}", phase.name)),
            Err(error) => problems.push(format!("cannot write {}: {error:#}", phase.path.display())),
        }
    }
    let deployed = Phases::load(agent_directory);
    let mut notes = deployed.list_problems(Path::new("."));
    notes.extend(catalog.validate_phases(&deployed));
    if is_interactive {
        notes.extend(listing::validate_acp_models(&deployed));
    }
    let is_new = |note: &&String| !unreadable_paths.iter().any(|path| note.starts_with(path));
    lines.extend(import_notes.iter().chain(notes.iter().filter(is_new)).map(|note| format!("Note: {note}")));
    lines.extend(problems.iter().map(|problem| format!("Problem: {problem}")));
    writeln!(output, "{}", strip_control_sequences(&lines.join("\n")))?;
    Ok(problems.is_empty())
}

/// Finds the file of phase `name`, which may differ in letter case or declare `name` in its front matter.
fn find_existing_path(phases: &Phases, directory: &Path, name: &str) -> Option<PathBuf> {
    let find_by_file_name = || {
        let mut entries = directory.read_dir().ok()?.flatten();
        entries.find(|entry| entry.file_name().eq_ignore_ascii_case(format!("{name}.md"))).map(|entry| entry.path())
    };
    phases.get(name).ok().and_then(|phase| phase.path.clone()).or_else(find_by_file_name)
}

fn plan_file(name: String, path: &Path, source: Source, text: &str) -> Result<PlannedFile> {
    let before = thresh_os::files::read_optional(path)?.as_deref().map(PhaseFile::from_text).transpose()?;
    let mut new_file = PhaseFile::with_stamp(text, source)?;
    let (file, conflicting_import) = match before.as_ref().map(|before| (before, before.detect_unedited_source())) {
        None => (new_file, None),
        // Without `--from`, neither an edited nor an imported file is replaced.
        Some((before, None | Some(Source::OpenCode))) if source == Source::BuiltIn => (before.clone(), None),
        Some((before, None)) => (before.clone(), Some(new_file)),
        Some((before, Some(_))) => {
            new_file.copy_runtime_keys(before)?;
            (new_file, None)
        }
    };
    Ok(PlannedFile { name, path: path.to_owned(), before, file, conflicting_import })
}

impl PlannedFile {
    fn write_file(&self) -> Result<String> {
        let is_changed = self.before.as_ref() != Some(&self.file);
        if is_changed {
            self.file.save(&self.path)?;
        }
        let status = match (&self.before, is_changed, self.file.detect_unedited_source()) {
            (None, ..) => "written",
            (_, true, Some(_)) => "updated",
            (_, true, None) => "updated, with your edits kept",
            (_, false, Some(_)) => "unchanged",
            (_, false, None) => "kept as you edited it",
        };
        let mut line = format!("{status} ({})", self.file.format_summary()?);
        if let Some(import) = &self.conflicting_import {
            let mut names = (1..).map(|index| self.path.with_extension(format!("md.imported{index}")));
            let is_available = |path: &PathBuf| {
                !path.exists() || std::fs::read_to_string(path).is_ok_and(|text| text == import.to_text())
            };
            let import_path = names.find(is_available).context("no unused file name for the import")?;
            import.save(&import_path)?;
            line += &format!("; the import is in {}", import_path.display());
        }
        Ok(line)
    }
}
