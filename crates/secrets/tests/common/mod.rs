//! Layouts in which `@@` stands for a secret value.

pub(crate) const LAYOUTS: &[&str] = &[
    // Configuration that is printed next to source code.
    "def connect(self):\n    return self.pool\n\ndatabase:\n  user: app\n  password: @@",
    "import os\nrun();\n[db]\nhost = localhost\npassword = @@",
    // JSON
    r#"{"Smtp":{"Pass":"@@"}}"#,
    r#"{"db":{"user":"app","password":"@@"},"port":5432}"#,
    "{\n  \"env\": {\n    \"SERVICE_API_KEY\": \"@@\"\n  }\n}",
    r#"{"ClientSecret": "@@"}"#,
    r#"{"config":"{\"password\":\"@@\"}"}"#,
    r#"{"a":"{\"b\":\"{\\\"password\\\":\\\"@@\\\"}\"}"}"#,
    r#"{"text":"db:\n  password: @@\n  port: 1\n"}"#,
    r#"[{"name":"DB_PASSWORD","value":"@@"},{"name":"PORT","value":"eighty"}]"#,
    r#"{"value": "@@", "name": "DB_PASSWORD"}"#,
    "\"Env\": [\n    \"MYSQL_ROOT_PASSWORD=@@\",\n    \"PATH=/usr/bin\"\n]",
    r#""Env":["A=1","DB_PASS=@@","B=2"]"#,
    r#""Env":["SERVICE_TOKEN=@@"]"#,
    r#""args": ["--api-key", "@@"]"#,
    "\"args\": [\n  \"--password\",\n  \"@@\"\n]",
    "{'password': '@@'}",
    // YAML
    "db:\n  password: @@\n  port: 1",
    "db:\n  password: @@ # rotated",
    "db: {user: app, password: @@}",
    "db: {password: @@, user: app}",
    "POSTGRES_PASSWORD: '@@'",
    "environment:\n  - POSTGRES_PASSWORD=@@\n  - TZ=UTC",
    "DB_PASSWORD_1: @@",
    "password: |\n  @@\nport: 1",
    "password:\n  @@\nport: 1",
    "password: !!str @@",
    "github:\n  token: @@",
    "env:\n- name: DB_PASSWORD\n  value: @@\n- name: MODE\n  value: fast",
    "apiVersion: v1\ndata:\n  anything: @@\nkind: Secret\nmetadata:\n  name: app",
    "kind: Secret\nstringData:\n  app.conf: |\n    @@\ntype: Opaque",
    "items:\n- data:\n    mode: fast\n  kind: ConfigMap\n- data:\n    dsn: @@\n  kind: Secret",
    "{\n  \"data\": {\n    \"dsn\": \"@@\"\n  },\n  \"kind\": \"Secret\"\n}",
    r#"{"apiVersion":"v1","data":{"dsn":"@@"},"kind":"Secret"}"#,
    r#""last-applied-configuration": "{\"kind\":\"Secret\",\"stringData\":{\"dsn\":\"@@\"}}\n""#,
    // XML
    "<server><username>app</username><password>@@</password></server>",
    "<password>\n  @@\n</password>",
    "<wsse:Password Type=\"text\"><![CDATA[@@]]></wsse:Password>",
    r#"<user name="app" password="@@"/>"#,
    r#"<add key="SmtpPassword" value="@@" />"#,
    r#"<property name="connection.password">@@</property>"#,
    "<name>db.password</name>\n<value>@@</value>",
    // Other configuration syntax
    "[client]\npassword = @@",
    "password = \"@@\"",
    "spring.datasource.password=@@",
    "export AWS_SECRET_ACCESS_KEY=@@",
    "ENV DB_PASSWORD @@",
    "requirepass @@",
    "//registry.test/:_authToken=@@",
    "machine host.test login app password @@",
    "machine host.test\n  login app\n  password @@",
    "db.test:5432:shop:app:@@",
    "define('DB_PASSWORD', '@@');",
    "const API_KEY: &str = \"@@\";",
    "CREATE USER app WITH PASSWORD '@@';",
    "CREATE USER app IDENTIFIED BY '@@';",
    // Connection strings, URLs and headers
    r#""Default": "Server=db;User Id=sa;Password=@@;Encrypt=true""#,
    "Password=@@;Server=db",
    "host=db user=app password=@@ dbname=shop",
    "postgres://app:@@@db.test:5432/shop",
    "redis://:@@@cache.test",
    "app:@@@tcp(db.test:3306)/shop",
    "GET https://api.test/v1?access_token=@@&page=2",
    "https://api.test/v1?page=2&token=@@",
    "Authorization: Bearer @@",
    "curl -H 'Authorization: Basic @@' https://api.test",
    "X-Api-Key: @@",
    // Commands
    "mysql -u root -p@@ shop",
    "mysqldump -p'@@' shop",
    "deploy --password @@ --force",
    "deploy --db-password=@@",
    "PGPASSWORD=@@ psql -h db",
    "curl -s \\\n  -u app:@@ https://api.test",
    "docker login -u app -p @@ registry.test",
    "redis-cli -a @@ ping",
    // Tables
    "id,user,password\n1,app,@@\n2,guest,",
    "user\tpassword\trole\napp\t@@\tadmin",
    " id | password\n----+---------\n  1 | @@",
    "+------+----------+\n| user | password |\n+------+----------+\n| app  | @@ |",
    "USER   PASSWORD   ROLE\napp    @@   admin",
];

/// Layouts that attribute a line to a secret file.
pub(crate) const ATTRIBUTED_LAYOUTS: &[&str] = &[
    "./my app/.env:3:ANYTHING=@@",
    "api/.env.local:ANYTHING=@@",
    "api/.env-4-ANYTHING=@@",
    "api/.env-ANYTHING=@@",
    ".env:3: ANYTHING=@@",
    "HEAD:api/.env:ANYTHING=@@",
    "k8s/secrets.yaml:  anything: @@",
    "certs/server.key:2:@@",
    "\x1b[35m.env\x1b[m\x1b[36m:\x1b[m3:ANYTHING=@@",
    "api/.env\n3:ANYTHING=@@\n\nsrc/main.rs\n1:fn main() {}",
    "api/.env\nANYTHING=@@\n\nsrc/main.rs\nfn main() {}",
    "--- a/.env\n+++ /dev/null\n-ANYTHING=@@\n--- a/main.rs\n+++ b/main.rs\n+let a = 1;",
    "==> cfg/prod.env <==\nA=\n\nANYTHING=@@\n\n==> main.rs <==\nlet a = 1;",
];

pub(crate) const PREFIX_COUNT: usize = 10;

/// Returns `text` as the tool numbered `prefix_index` would print it.
pub(crate) fn add_prefix(text: &str, prefix_index: usize) -> String {
    let format_line = |(number, line): (usize, &str)| match prefix_index {
        0 => format!("{line}\n"),
        1 => format!("{line}\r\n"),
        2 => format!("conf/app.yml:{number}:{line}\n"),
        3 => format!("conf/my-app.yml-{number}-{line}\n"),
        4 => format!("{number:>6}\t{line}\n"),
        5 => format!("+{line}\n"),
        6 => format!("2026-01-02T03:04:05.678Z {line}\n"),
        7 => format!("> {line}\n"),
        8 => format!("{number}:{line}\n"),
        _ => format!("\x1b[32m{line}\x1b[0m\n"),
    };
    (8..).zip(text.lines()).map(format_line).collect()
}
