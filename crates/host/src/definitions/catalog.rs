//! Built-in definitions, overridden by those in the user's directories.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use super::{Definition, Keys, ParseError, parse};

pub const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub struct Catalog<K> {
    pub definitions: Vec<Definition<K>>,
    /// Files and directories that failed to load.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub path: PathBuf,
    /// Starts with the line number, if one is known.
    pub message: String,
}

/// `built_in` holds pairs of stem and text. A file overrides an earlier definition with the same name or stem.
/// An invalid file also removes it, so that the definition that the user meant to override is never run.
pub fn load_catalog<K: Keys>(built_in: &[(&str, &str)], directories: &[&Path]) -> Catalog<K> {
    let mut catalog = Catalog { definitions: Vec::new(), problems: Vec::new() };
    for (stem, text) in built_in {
        catalog.insert_definition(Path::new(stem), parse(stem, text).map_err(Into::into));
    }
    for directory in directories {
        match list_markdown_files(directory) {
            Ok(paths) => paths.iter().for_each(|path| catalog.insert_definition(path, read_definition(path))),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => catalog.problems.push(Problem { path: directory.into(), message: error.to_string() }),
        }
    }
    catalog
}

impl<K> Catalog<K> {
    /// Finds a definition by name or stem, case-insensitively. `kind`, such as "agent", appears in the error.
    pub fn get(&self, kind: &str, name: &str) -> Result<&Definition<K>> {
        let name = name.trim();
        let by_name = self.definitions.iter().find(|known| known.name.eq_ignore_ascii_case(name));
        if let Some(found) = by_name.or_else(|| self.definitions.iter().find(|known| known.matches_name(name))) {
            return Ok(found);
        }
        if let Some(problem) = self.problems.iter().rfind(|problem| get_stem(&problem.path).eq_ignore_ascii_case(name))
        {
            bail!("the {kind} \"{name}\" cannot be used: {problem}");
        }
        let names: Vec<&str> = self.definitions.iter().map(|known| known.name.as_str()).collect();
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        let load_errors: String = self.problems.iter().map(|problem| format!("\nNot loaded: {problem}")).collect();
        bail!("there is no {kind} \"{name}\". Available: {known}{load_errors}")
    }

    /// Returns all problems and warnings.
    pub fn list_problems(&self) -> Vec<Problem> {
        let warnings = self.definitions.iter().flat_map(|definition| {
            let path = definition.path.clone().unwrap_or_else(|| definition.stem.clone().into());
            definition.warnings.iter().map(move |warning| Problem { path: path.clone(), message: warning.to_string() })
        });
        self.problems.iter().cloned().chain(warnings).collect()
    }

    fn insert_definition(&mut self, path: &Path, parsed: Result<Definition<K>>) {
        let parsed = parsed.and_then(|new| {
            let is_sibling =
                |known: &&Definition<K>| known.path.as_deref().is_some_and(|other| other.parent() == path.parent());
            match self.definitions.iter().filter(is_sibling).find(|known| known.name.eq_ignore_ascii_case(&new.name)) {
                Some(duplicate) => Err(anyhow!("{}.md already has the name \"{}\"", duplicate.stem, new.name)),
                None => Ok(new),
            }
        });
        self.definitions.retain(|known| {
            let is_earlier_layer = known.path.as_deref().is_none_or(|other| other.parent() != path.parent());
            let is_overridden =
                known.matches_name(&get_stem(path)) || parsed.as_ref().is_ok_and(|new| known.matches_name(&new.name));
            !(is_earlier_layer && is_overridden)
        });
        match parsed {
            Ok(definition) => self.definitions.push(definition),
            Err(error) => self.problems.push(Problem { path: path.into(), message: error.to_string() }),
        }
    }
}

impl<K> Definition<K> {
    fn matches_name(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) || self.stem.eq_ignore_ascii_case(name)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.path.display(), self.message)
    }
}

fn get_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Skips hidden files, such as editor locks and macOS resource forks.
fn list_markdown_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = directory.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
            && !get_stem(path).starts_with('.')
    });
    paths.sort();
    Ok(paths)
}

fn read_definition<K: Keys>(path: &Path) -> Result<Definition<K>> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_FILE_BYTES, "it is larger than {} MB", MAX_FILE_BYTES >> 20);
    let bytes = std::fs::read(path)?;
    let create_encoding_error = |offset: usize| ParseError {
        line: bytes[..offset].split(|&byte| byte == b'\n').count() as u64,
        message: "this is not UTF-8 text; save the file as UTF-8".into(),
    };
    let text = str::from_utf8(&bytes).map_err(|error| create_encoding_error(error.valid_up_to()))?;
    if let Some(offset) = text.find('\0') {
        return Err(create_encoding_error(offset).into());
    }
    ensure!(!text.trim_start_matches('\u{feff}').trim().is_empty(), "it is empty");
    Ok(Definition { path: Some(path.into()), ..parse(&get_stem(path), text)? })
}
