//! Classifies a file as secret by its path.

const NAMES: [&str; 19] = [
    "rclone.conf",
    ".envrc",
    ".flaskenv",
    ".dev.vars",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".git-credentials",
    ".vault-token",
    ".s3cfg",
    ".dockercfg",
    "auth.json",
    "kubeconfig",
    "environ",
    ".secrets",
];
const PATH_SUFFIXES: [&str; 5] =
    [".docker/config.json", ".kube/config", "gh/hosts.yml", "agent/models.json", "etc/shadow"];
const EXTENSIONS: [&str; 11] =
    [".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".tfvars", ".tfstate"];
const SSH_KEY_PREFIXES: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// These make a data file secret: `secrets.yaml` holds secrets, whereas `secrets.py` is code about them.
const SECRET_WORDS: [&str; 6] = ["secret", "secrets", "credentials", "serviceaccount", "service-account", "accesskeys"];
/// Beside a secret word, these name tooling or documentation, as in `secret-scan.yml`.
const TOOLING_WORDS: [&str; 20] = [
    "scan",
    "scans",
    "scanning",
    "scanner",
    "detect",
    "detection",
    "check",
    "lint",
    "audit",
    "rotate",
    "rotation",
    "sync",
    "schema",
    "policy",
    "rules",
    "patterns",
    "baseline",
    "example",
    "sample",
    "template",
];
const DATA_EXTENSIONS: [&str; 10] = ["json", "yaml", "yml", "toml", "ini", "txt", "conf", "properties", "csv", "xml"];
const BACKUP_SUFFIXES: [&str; 6] = [".bak", ".backup", ".old", ".orig", ".save", "~"];
const PUBLIC_EXTENSIONS: [&str; 4] = ["example", "sample", "template", "pub"];

/// Returns true if the name of the file at `path` says that every value in it is secret.
pub fn is_secret_file(path: &str) -> bool {
    let path = path.to_lowercase().replace('\\', "/");
    let path = BACKUP_SUFFIXES.iter().fold(&*path, |path, suffix| path.trim_end_matches(suffix));
    let name = path.rsplit('/').next().unwrap_or(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let stem = stem.replace("service-account", "serviceaccount");
    let has_word = |list: &[&str]| stem.split(['.', '_', '-']).any(|word| list.contains(&word));
    let is_data = DATA_EXTENSIONS.contains(&extension) || extension.is_empty() && path.contains('/');
    let is_secret = NAMES.contains(&name)
        || PATH_SUFFIXES.iter().any(|suffix| path.ends_with(suffix))
        || EXTENSIONS.iter().any(|extension| name.ends_with(extension))
        || name.ends_with(".tfvars.json")
        || name.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_', '*']))
        || SSH_KEY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || is_data && has_word(&SECRET_WORDS) && !has_word(&TOOLING_WORDS) && !path.contains(".github/workflows/");
    is_secret && !PUBLIC_EXTENSIONS.contains(&extension)
}

/// Every path that [`is_secret_file`] accepts contains one of these.
pub(crate) fn list_keywords() -> impl Iterator<Item = &'static str> {
    [&NAMES[..], &PATH_SUFFIXES, &EXTENSIONS, &SSH_KEY_PREFIXES, &SECRET_WORDS].into_iter().flatten().copied()
}

/// Returns false if a keyword that ends at `offset` is only the start of a longer word.
pub(crate) fn may_end_at(text: &[u8], offset: usize) -> bool {
    !text.get(offset).is_some_and(u8::is_ascii_alphabetic)
}
