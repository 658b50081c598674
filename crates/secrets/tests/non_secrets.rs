//! Source code, prose and placeholders stay unchanged.

use thresh_secrets::{is_secret_file, redact};

#[test]
fn texts_without_secrets_are_unchanged() {
    let texts = [
        r#"password = request.form["password"]"#,
        "token: string",
        "    clientSecret: defaultToConfig2,",
        r#""pbkdf2-password": "1.2.1","#,
        "    session cookie. :pr:`3726`",
        "--- PASS: TestLinks/login (0.00s)\n--- PASS: TestLinks/oauth2 (0.00s)",
        "password: Option<String>,",
        "password: ${DB_PASSWORD}",
        "DB_PASSWORD=$DB_PASSWORD",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "max_tokens=4096",
        "API_KEY=your-api-key-here",
        "api_key = \"<API key>\"",
        "password = os.environ.get('PASSWORD')",
        "apiKey: process.env.OPENAI_API_KEY,",
        "def connect(self, password=None):\n    self.password = password\n    secret = derived",
        "connect(user=name, password=entered)",
        "const options = { password: hashed };",
        "if password == \"swordfish\":",
        "input(\"Password: \") + \"text\"",
        "ACCESS_TOKEN = \"access_token\"",
        r#"{"token": "keyword.operator", "key": "a1b2c3d4e5"}"#,
        "unexpected token: identifier",
        "Invalid password: too short",
        "password: The password of the user",
        "credentials: 'same-origin'",
        "PWD=/home/app",
        "password_file: /run/secrets/db",
        "secretName: app-tls",
        "--password PASSWORD   the password to use",
        "mysql -u root -p shop",
        "docker run mysql -p3306:3306",
        "https://example.test:8080/a@b",
        "postgres://user:${PASSWORD}@db/shop",
        r#""integrity": "sha512-R7mQ2xVb9KdL4sTn8WcY3hJf6ZpA1uEg5NoB==""#,
        "| name | type |\n|---|---|\n| password | string |\n| host | address |",
        "kind: ConfigMap\ndata:\n  mode: fast",
        "expected -----BEGIN PRIVATE KEY-----",
        "src/env.rs:3:let a = 1",
        "a.key: missing",
        "at process.env:3",
        ".env\nREADME.md\nsrc/main.rs",
        "--- PASS: TestLogin2 (0.01s)",
        "# pass 12",
        "/tmp/git-credentials-87587620-c6ad-4c4b.config",
        "@scope/installing.env-installer@1.0.4 : test",
    ];
    let changed: Vec<_> = texts.iter().filter(|text| redact(text) != **text).map(|text| redact(text)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn secret_files_are_distinguished_from_files_about_secrets() {
    let secret = ".env a/.ENV.local prod.env ~/.ssh/id_ed25519 ~/.aws/credentials k/secrets.yml gcp-credentials.json \
        me_accessKeys.csv terraform.tfstate.backup prod.tfvars.json server.key.bak .env~";
    let other = ".env.example src/secrets.py env.ts id_rsa.pub environment.yml keys.rs secret-scan.yml \
        .github/workflows/secrets.yml";
    secret.split(' ').for_each(|path| assert!(is_secret_file(path), "{path}"));
    other.split(' ').for_each(|path| assert!(!is_secret_file(path), "{path}"));
}
