//! Finds the modules that a file imports, in any language.

use rustc_hash::FxHashSet;

use crate::question::normalize_name;

/// Imports are at the start of a file.
const MAX_SCANNED_BYTES: usize = 6000;
const IMPORT_PREFIXES: [&str; 10] =
    ["import ", "from ", "use ", "pub use ", "using ", "#include", "require", "autoload ", "alias ", "} from "];

/// Returns the normalized words of the import statements of `text`.
pub(crate) fn list_imports(text: &[u8]) -> FxHashSet<String> {
    let head = String::from_utf8_lossy(&text[..text.len().min(MAX_SCANNED_BYTES)]);
    let is_import =
        |line: &&str| IMPORT_PREFIXES.iter().any(|prefix| line.starts_with(prefix)) || line.contains("require(");
    let lines = head.lines().map(str::trim_start).filter(is_import);
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-')));
    words.filter(|word| !word.is_empty()).map(normalize_name).collect()
}
