//! The operands and commands that may print secrets. Errs toward reporting too many.

use crate::expand::Field;
use crate::kind::BUILD_TOOLS;
use crate::options::{Arguments, is_listed};
use crate::path::{PathExpression, WorkingDirectory, file_name};
use crate::printers::is_printer;

/// An operand that may name a file whose content is printed.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct NamedFile {
    pub path: PathExpression,
    /// It is a printer's file operand, so its name counts even if there is no such local file.
    pub is_printed: bool,
}

/// The arguments of a program that is not a printer, and the words in them, which may be a script.
pub(crate) fn list_named_files(fields: &[Field], directory: &WorkingDirectory) -> Vec<NamedFile> {
    let (mut files, mut is_printed, mut is_loaded) = (Vec::new(), false, false);
    for field in fields {
        if std::mem::replace(&mut is_loaded, field.text == "--env-file") || field.text.starts_with("--env-file") {
            continue;
        }
        let words = field.pattern.split(|item: char| item.is_whitespace() || ";|&()<>'\"`=:@".contains(item));
        let words = words.filter(|word| word.len() < field.pattern.len());
        for word in words.map(|word| Field::from_pattern(word.to_owned(), field.is_known)).chain([field.clone()]) {
            if !word.text.is_empty() && !word.text.starts_with('-') {
                files.push(NamedFile { path: directory.create_path(&word), is_printed });
                // A printer's name among the arguments suggests an unknown wrapper.
                is_printed |= is_listed("cat bat tac head tail nl less more sed awk show", file_name(&word.text));
            }
        }
    }
    files
}

pub(crate) fn is_environment_file(path: &PathExpression) -> bool {
    path.as_str().starts_with("/proc/") && path.as_str().ends_with("/environ")
}

/// Programs that print stored secrets under arbitrary keys, with the words that select that action.
const SECRET_STORE_ACTIONS: [(&str, &[&str]); 9] = [
    ("kubectl oc k", &["get view-secret extract", "secret secrets"]),
    ("vault bao", &["get read"]),
    ("aws", &["get-secret-value batch-get-secret-value --with-decryption export-credentials"]),
    ("gcloud", &["secrets", "access"]),
    ("az", &["secret", "show"]),
    ("heroku", &["config config:get"]),
    ("op bw doppler infisical", &["get read list secrets export"]),
    ("sops gpg age ansible-vault", &["-d --decrypt decrypt view"]),
    ("pass gopass", &["show"]),
];

/// Returns true if `program` prints the content of a secret manager or decrypts a file.
pub(crate) fn is_secret_store_read(program: &str, fields: &[Field]) -> bool {
    // A resource is also written as `secret/name` or `configmaps,secrets`.
    let has_word =
        |words: &&str| fields.iter().any(|field| field.text.split(['/', ',']).any(|word| is_listed(words, word)));
    SECRET_STORE_ACTIONS.iter().any(|(programs, action)| is_listed(programs, program) && action.iter().all(has_word))
}

/// Whether `program` prints environment variables. `env` with a command is a wrapper and is not passed here.
pub(crate) fn is_environment_listing(program: &str, fields: &[Field]) -> bool {
    let arguments = Arguments::parse(fields, "");
    let last_operand = arguments.operands.last().map_or("", |operand| file_name(&operand.text));
    match program {
        "env" | "printenv" => true,
        "set" => fields.is_empty(),
        "export" => arguments.operands.is_empty(),
        "declare" | "typeset" => {
            !arguments.has_option("-f -F") && (last_operand.is_empty() || arguments.has_option("-p"))
        }
        "npm" | "pnpm" | "yarn" | "go" if arguments.operands.len() == 1 => last_operand == "env",
        _ if is_printer(program) || is_listed("echo which man git", program) => false,
        // An unknown wrapper, as in `heroku run env`.
        _ => {
            let is_separator = |field: &Field| field.text == "--" && !is_listed(BUILD_TOOLS, program);
            let runs_command =
                fields.iter().any(|field| is_listed("run exec ssh shell", &field.text) || is_separator(field));
            let first_word = last_operand.split([' ', '|']).next().unwrap_or_default();
            runs_command && first_word == "env" || first_word == "printenv" && !is_listed(BUILD_TOOLS, program)
        }
    }
}
