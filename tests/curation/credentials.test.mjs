import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buildLog, extractOutputId, FAILURE, generateSource, runCalls, WHY } from "./fixtures.mjs";

/** Returns everything that Thresh stored or sent to the curator model. */
function collectThreshOutput({ agentDir, requests }) {
  const entries = readdirSync(join(agentDir, "thresh"), { recursive: true, withFileTypes: true });
  const stored = entries
    .filter((entry) => entry.isFile())
    .map((file) => readFileSync(join(file.parentPath, file.name)));
  const prompts = requests.filter(({ body }) => body.model === "small");
  assert.ok(prompts.length > 0);
  return `${stored.join("\n")}${JSON.stringify(prompts)}`;
}

const curatorModel = {
  settings: { thresh: { curator: { model: "fake/small" } } },
  script: [{ model: "small", text: "none", times: "always" }],
};

test("no secret is stored or sent to the curator model, whatever its layout", async (t) => {
  const outputs = {
    ".mcp.json": '{"mcpServers":{"db":{"env":{"DB_API_KEY":"swordfish-mcp"}}}}',
    ".m2/settings.xml": "<server>\n  <password>swordfish-maven</password>\n</server>",
    "appsettings.Production.json": '{"Default": "Server=db;User Id=sa;Password=swordfish-dotnet;"}',
    "compose.yaml": "environment:\n  POSTGRES_PASSWORD: swordfish-compose",
    kubectl: "apiVersion: v1\ndata:\n  dsn: swordfish-kubectl\nkind: Secret",
    grep: "./api/.env:3:ANYTHING=swordfish-grep",
    rg: "api/.env\n3:ANYTHING=swordfish-rg\n",
    inspect: '"Env": [\n  "MYSQL_ROOT_PASSWORD=swordfish-docker",\n  "TZ=UTC"\n]',
  };
  const files = { "work/build.log": buildLog(2500) };
  for (const [name, text] of Object.entries(outputs)) files[`work/${name}.log`] = `${text}\n${buildLog(2500)}`;
  const commands = [
    ...Object.keys(outputs).map((name) => `cat ${name}.log`),
    "true mysql -pswordfish-mysql; cat build.log",
    "true 'https://api.test/log.txt?access_token=swordfish-url'; cat build.log",
  ];
  const calls = commands.map((command) => ["bash", { command, intent: `${WHY}, password=swordfish` }]);
  const box = await runCalls(t, calls, { files, ...curatorModel });
  for (const result of box.results) assert.ok(result.includes("expand id=") && result.includes(FAILURE), result);
  assert.doesNotMatch(collectThreshOutput(box), /.*swordfish.*/);
});

test("an excerpt is selected from the redacted text, and a ranged or complete read returns Pi's text", async (t) => {
  const line = 'DB_PASSWORD = "swordfish"\n';
  const files = { "work/app.py": line + generateSource(), "work/short.py": line };
  const intent = "the compute_backoff function";
  const reads = [{ path: "app.py" }, { path: "app.py", limit: 1 }, { path: "short.py" }];
  const calls = reads.map((input) => ["read", { ...input, intent }]);
  const box = await runCalls(t, calls, { files, ...curatorModel });
  assert.ok(box.results[0].startsWith("[Secrets in this output are redacted]\n"));
  assert.ok(box.results[1].startsWith(line));
  assert.equal(box.results[2], line);
  const saved = readFileSync(join(box.agentDir, "thresh/originals", extractOutputId(box.results[0])), "utf8");
  assert.equal(saved, `DB_PASSWORD = "[REDACTED]"\n${generateSource()}`);
  assert.doesNotMatch(collectThreshOutput(box), /swordfish/);
});

test("a private key in a file with an ordinary name is redacted from the saved output", async (t) => {
  const key = `-----BEGIN RSA PRIVATE KEY-----\n${"MIIE".repeat(16)}\n-----END RSA PRIVATE KEY-----\n`;
  const calls = [["read", { path: "deploy.py", intent: "the compute_backoff function" }]];
  const box = await runCalls(t, calls, { files: { "work/deploy.py": key + generateSource() }, ...curatorModel });
  assert.ok(box.results[0].startsWith("[Secrets in this output are redacted]\n"));
  assert.doesNotMatch(collectThreshOutput(box), /MIIE/);
});

test("a credential from the environment is never saved, whichever command prints it", async (t) => {
  const token = "tok_8f3a1c9e5b7d2046";
  const command = 'echo "using $MY_API_TOKEN"; cat build.log';
  const options = { files: { "work/build.log": buildLog(6000) }, env: { MY_API_TOKEN: token }, ...curatorModel };
  const box = await runCalls(t, [["bash", { command, intent: WHY }]], options);
  assert.ok(box.results[0].includes(FAILURE));
  const output = collectThreshOutput(box);
  assert.ok(output.includes("using [REDACTED]\n") && !output.includes(token));
});
