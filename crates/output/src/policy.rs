//! Decides which outputs are left to Pi, and redacts all others.

use std::io;
use std::path::Path;

use thresh_document::Source;
use thresh_os::paths::{is_instruction_file, resolve_path};
use thresh_secrets::{KnownValues, is_secret_file};

use crate::RedactedSource;
use crate::request::Request;

/// Returns the text as it may be excerpted, saved and sent to a curator model, or `None` if Pi's result must be returned unchanged.
/// Relative paths in `request` start at `cwd`.
pub fn apply_policy<'a>(
    source: &'a mut dyn Source,
    request: &Request,
    cwd: &Path,
) -> io::Result<Option<RedactedSource<'a>>> {
    (!is_exempt_source(request, cwd))
        .then(|| RedactedSource::with_known_values(source, read_project_secrets(cwd)))
        .transpose()
}

/// Reads the `.env` files in `cwd`. A program that loads one can print its values without their keys.
fn read_project_secrets(cwd: &Path) -> KnownValues {
    const MAX_FILE_BYTES: u64 = 256 * 1024;
    let paths = [".env", ".env.local", ".envrc"].into_iter().map(|name| cwd.join(name));
    let paths = paths.filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES));
    let texts: Vec<String> = paths.filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    if texts.is_empty() { KnownValues::default() } else { KnownValues::from_secret_file(&texts.join("\n")) }
}

/// Returns true if `request` reads a secret file or an instruction file, or lists the environment.
pub fn is_exempt_source(request: &Request, cwd: &Path) -> bool {
    reads_environment_or_file(request, cwd, |path| is_secret_file(&path.to_string_lossy()) || is_instruction_file(path))
}

/// Returns true if `request` reads a secret file or lists the environment.
pub fn is_secret_source(request: &Request, cwd: &Path) -> bool {
    reads_environment_or_file(request, cwd, |path| is_secret_file(&path.to_string_lossy()))
}

fn reads_environment_or_file(request: &Request, cwd: &Path, is_match: impl Fn(&Path) -> bool) -> bool {
    let reads_file = request.path.is_some_and(|path| is_match(Path::new(path)) || is_match(&resolve_path(path, cwd)));
    reads_file
        || request.command.map(thresh_shell::analyze).is_some_and(|analysis| {
            analysis.lists_environment
                || analysis.named_files.iter().any(|file| {
                    // A word such as `process.env` counts only if it is a local file, or is printed on any machine.
                    let paths = file.path.resolve(cwd);
                    paths.iter().any(|path| is_match(path))
                        || (file.is_printed || !paths.is_empty()) && is_match(Path::new(file.path.as_str()))
                })
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_the_project_env_file_are_redacted_without_their_key() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join(".env"), "STRIPE=R7mQ2xVb9KdL4sTn8WcY3hJ\nAPP=storefront\n").unwrap();
        let mut output = io::Cursor::new("storefront got R7mQ2xVb9KdL4sTn8WcY3hJ\n");
        let redacted = apply_policy(&mut output, &Request::default(), directory.path()).unwrap().unwrap();
        assert_eq!(io::read_to_string(redacted).unwrap(), "storefront got [REDACTED]\n");
    }

    #[test]
    fn commands_that_print_secrets_are_distinguished_from_those_that_use_them() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("my cfg")).unwrap();
        for name in [".env", "my cfg/prod.env"] {
            std::fs::write(directory.path().join(name), "A=1").unwrap();
        }
        let run =
            |command| is_secret_source(&Request { command: Some(command), ..Request::default() }, directory.path());
        let printing = [
            "cat '.env'|sort",
            "cd 'my cfg' && grep . *",
            "sort<.e*",
            "git show HEAD:old.env",
            "ssh host 'cat /app/.env'",
            "env | sort",
            "grep . $PWD/.env",
        ];
        assert_eq!(printing.map(run), [true; 7]);
        let listing = [
            "env 2>&1",
            "printenv 2>/dev/null | sort",
            "/usr/bin/env -0",
            "bash -lc 'env'",
            "A=1 env",
            "{ env; }",
            "export -p",
            "cat .{env,x}",
        ];
        assert_eq!(listing.map(run), [true; 8]);
        let using = [
            "source .env && make",
            "docker run --env-file .env x",
            "env A=1 make",
            "set -e; make",
            "grep -rn process.env src",
            "go test ./internal/credentials",
        ];
        assert_eq!(using.map(run), [false; 6]);
    }
}
