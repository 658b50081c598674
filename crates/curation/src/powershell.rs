//! What curation needs to know about a PowerShell command line. It is split into words, and never parsed as bash.

use std::path::{Path, PathBuf};

use thresh_os::paths::resolve_path;
use thresh_output::{OutputHints, OutputKind, Request, is_exempt_source};

const CONTENT_COMMANDS: [&str; 4] = ["get-content", "gc", "cat", "type"];
/// The options of `Get-Content` that leave the lines and their positions unchanged.
const VERBATIM_OPTIONS: [&str; 3] = ["-path", "-literalpath", "-raw"];
/// Lowercase fragments of commands that read files, the environment or a secret store in other ways.
const OPAQUE_READS: [&str; 7] =
    ["::read", "import-csv", "select-string", "getenvironmentvariable", "get-secret", "keyvaultsecret", "securestring"];

/// The provenance of a command's output.
pub(crate) struct PowerShellOutput {
    pub hints: OutputHints,
    pub source_files: Vec<PathBuf>,
}

/// Returns `None` if the output must stay whole: it may hold secrets, instructions, or file content that the write
/// guard could not identify.
pub(crate) fn analyze_powershell(command: &str, cwd: &Path) -> Option<PowerShellOutput> {
    let lowercase = command.to_lowercase();
    let statements: Vec<Vec<String>> = command.split([';', '|', '&', '\n', '(', '{']).map(split_words).collect();
    if OPAQUE_READS.iter().any(|fragment| lowercase.contains(fragment))
        || statements.iter().any(|words| is_exempt_statement(words, cwd))
    {
        return None;
    }
    let is_listed = |names: &[&str], word: &String| names.contains(&word.to_lowercase().as_str());
    let prints_content = |words: &Vec<String>| words.first().is_some_and(|word| is_listed(&CONTENT_COMMANDS, word));
    if !statements.iter().any(prints_content) {
        // The content type of any other output is detected from its text.
        let hints = OutputHints { is_script: true, ..OutputHints::default() };
        return Some(PowerShellOutput { hints, source_files: vec![] });
    }
    let [words] = &statements[..] else { return None };
    let operands: Vec<&String> = words[1..].iter().filter(|word| !is_listed(&VERBATIM_OPTIONS, word)).collect();
    let [operand] = operands[..] else { return None };
    let path = Some(resolve_path(operand, cwd)).filter(|path| path.is_file())?;
    let hints = OutputHints { output_kind: OutputKind::File(operand.clone()), ..OutputHints::default() };
    Some(PowerShellOutput { hints, source_files: vec![path] })
}

/// Splits at whitespace and punctuation outside quotes, and normalizes path separators.
fn split_words(statement: &str) -> Vec<String> {
    let normalized = statement.replace('\\', "/");
    let parts = normalized.split(['\'', '"']).enumerate().flat_map(|(index, part)| {
        let is_quoted = index % 2 == 1;
        part.split(move |character: char| !is_quoted && (character.is_whitespace() || ",)}=".contains(character)))
    });
    parts.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Applies the output policy to `words` as the arguments of one program.
fn is_exempt_statement(words: &[String], cwd: &Path) -> bool {
    let quoted: Vec<String> = words.iter().map(|word| format!("'{word}'")).collect();
    words.iter().any(|word| word.to_lowercase().starts_with("env:"))
        || is_exempt_source(&Request { command: Some(&quoted.join(" ")), ..Request::default() }, cwd)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_outputs_without_secrets_or_unidentified_file_content_are_curated() {
        let directory = tempfile::tempdir().unwrap();
        for name in [".env", "AGENTS.md", "my app.py"] {
            std::fs::write(directory.path().join(name), "A=1").unwrap();
        }
        let count_files = |command| Some(analyze_powershell(command, directory.path())?.source_files.len());
        assert_eq!(["dotnet test 2>&1 | Out-String", "$env:CI = 1; npm test"].map(count_files), [Some(0); 2]);
        assert_eq!([r"Get-Content -Raw '.\my app.py'", r#"TYPE "my app.py""#].map(count_files), [Some(1); 2]);
        let whole = [
            r"Get-Content .\.env",
            "gc AGENTS.md",
            "Get-ChildItem Env:",
            "[Environment]::GetEnvironmentVariables()",
            "kubectl get secret db -o yaml",
            "Get-Content 'my app.py' -Tail 50",
            "(Get-Content 'my app.py') -replace 'a', 'b'",
            "[IO.File]::ReadAllText('my app.py')",
        ];
        assert_eq!(whole.map(count_files), [None; 8]);
    }
}
