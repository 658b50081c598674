// Installs Thresh in each supported way, outside the checkout, and curates a file with the result.
//
//   node bench/install.mjs
//   ONLY=compiled node bench/install.mjs   one of git, tarballs and compiled. The last builds no Rust
//
// Git and Cargo get the committed HEAD, and the tarballs hold the working tree.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { realpathSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { extractOutputId as foldedId, generateSources } from "../tests/context/support.mjs";
import { extractOutputId, FIND_TARGET, generateSource, TARGET } from "../tests/curation/fixtures.mjs";
import { createStockSandbox, ROOT } from "../tests/harness/run-pi.mjs";
import { listToolResults, scriptToolCall, THRESH_BIN, waitUntil } from "../tests/harness/thresh.mjs";
import { createScratchDirectory, table, timeOnce } from "./common.mjs";
import { compilePi } from "./install/compiled-pi.mjs";

const PORT = 19418;
const READS = 40;
const WITHOUT_RUST = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, npm_config_offline: "true" };
const WITHOUT_SCRIPTS = { ...WITHOUT_RUST, npm_config_ignore_scripts: "true" };

const output = (program, args, options) => execFileSync(program, args, { encoding: "utf8", ...options });
const git = (...args) =>
  output("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { stdio: "pipe" });
const assertExcerpt = (text) => assert.ok(text.includes(TARGET) && /id=o\d+/.test(text), text);

const boxes = [];

/** A Pi without Thresh, whose model reads a file unless `script` has a step for the request. */
async function newBox(env, { script = [], cli } = {}) {
  const steps = [
    ...script,
    { last: "tool_call_id", text: "ok", times: "always" },
    scriptToolCall("read", { path: "app.py", intent: FIND_TARGET }, { times: "always" }),
  ];
  const files = { "work/app.py": generateSource(), ...generateSources(READS) };
  boxes.push(await createStockSandbox({ script: steps, env, cli, files, timeoutMs: 1_800_000 }));
  return boxes.at(-1);
}

async function install(box, from) {
  const { code, stdout, stderr, ms } = await box.run(["install", from]);
  assert.equal(code, 0, stdout + stderr);
  await box.print(["go"]);
  assertExcerpt(listToolResults(box.requests.at(-1))[0]);
  return { seconds: ms / 1000, printed: stdout + stderr };
}

function pack(directory, ...flags) {
  const [engine, tarball] = output("node", [join(ROOT, "scripts/pack.mjs"), "--out", directory, ...flags]).split("\n");
  return { engine, from: `npm:pi-thresh@file:${tarball}` };
}

async function* fromGit(scratch) {
  const url = `git://127.0.0.1:${PORT}/owner/pi-thresh`;
  const repository = join(scratch, "owner/pi-thresh");
  // Either variable would let the install use an engine that it did not build.
  const { THRESH_BIN: _, CARGO_TARGET_DIR: __, ...inherited } = process.env;
  const rustHomes = { CARGO_HOME: join(homedir(), ".cargo"), RUSTUP_HOME: join(homedir(), ".rustup") };
  const box = await newBox({ ...rustHomes, ...inherited, XDG_CACHE_HOME: join(scratch, "cache") });
  const bare = await newBox(WITHOUT_RUST);

  git("clone", "--quiet", ROOT, repository);
  const serving = ["--export-all", "--reuseaddr", "--listen=127.0.0.1", `--port=${PORT}`, `--base-path=${scratch}`];
  const daemon = spawn("git", ["daemon", ...serving]);
  try {
    await waitUntil(() => spawnSync("git", ["ls-remote", url]).status === 0);
    const refused = await bare.run(["install", `git:${url}`]);
    assert.match(refused.stdout + refused.stderr, /`cargo` was not found/);

    const cold = await install(box, `git:${url}`);
    assert.match(cold.printed, /Compiling thresh /);
    yield ["`pi install` from git, cold", cold.seconds];

    git("-C", repository, "commit", "--allow-empty", "--message", "Next");
    git("-C", repository, "tag", "next");
    yield ["The same, moving to a new commit", (await install(box, `git:${url}@next`)).seconds];
  } finally {
    daemon.kill();
  }

  const target = ["--target-dir", join(scratch, "cache/pi-thresh/target")];
  const directories = ["--root", scratch, ...target];
  const thresh = (...args) => output(join(scratch, "bin/thresh"), args, { cwd: bare.cwd, env: bare.env });
  // Cargo would take our own crates, built from another checkout, for current.
  output("cargo", ["clean", "--quiet", "--release", "--workspace", ...target], { cwd: repository });
  const ms = await timeOnce(() => {
    output("cargo", ["install", "--quiet", "--locked", "--git", `file://${repository}`, ...directories, "thresh"]);
    assertExcerpt(thresh("read", "app.py", "-i", FIND_TARGET));
    assert.match(thresh("deploy", "-y"), /planning/);
  });
  const withIt = await newBox({ ...WITHOUT_RUST, THRESH_BIN: join(scratch, "bin/thresh") });
  await withIt.print(["-e", ROOT, "go"]);
  assertExcerpt(listToolResults(withIt.requests.at(-1))[0]);
  yield ["`cargo install --git`, reusing those libraries", ms / 1000];
}

async function* fromTarballs(scratch) {
  const { engine, from } = pack(scratch);
  const { seconds } = await install(await newBox(WITHOUT_SCRIPTS), from);
  yield ["`pi install` from npm tarballs, without Rust or scripts", seconds];

  if (process.platform !== "linux" || process.getuid() !== 0) return;
  output("tar", ["-xzf", engine, "-C", scratch]);
  writeFileSync(join(scratch, "package/app.py"), generateSource());
  assertExcerpt(output("chroot", [join(scratch, "package"), "/thresh", "read", "app.py", "-i", FIND_TARGET]));
  yield ["That engine in an empty chroot", "works"];
}

/** A compiled Pi resolves modules in its own way, so this uses what the adapter loads only when it is needed. */
async function* intoCompiledPi(scratch) {
  const { program, cli } = compilePi(scratch);
  const next = scriptToolCall("", {}, { last: "use a tool", times: "always" });
  const child = scriptToolCall("bash", { command: "readlink /proc/$PPID/exe", intent: "" }, { last: "Task: " });
  const box = await newBox(WITHOUT_SCRIPTS, { script: [next, child], cli });
  const { seconds } = await install(box, pack(scratch, "--binary", THRESH_BIN).from);

  const pi = box.rpc();
  async function use(name, args) {
    next.tools = [{ name, args }];
    await pi.prompt("use a tool");
    return listToolResults(box.requests.at(-1)).at(-1);
  }
  const command = async (text) => (await pi.prompt(text)).find(({ method }) => method === "notify").message;

  const excerpt = await use("read", { path: "app.py", intent: FIND_TARGET });
  assertExcerpt(excerpt);
  assert.match(await use("expand", { id: extractOutputId(excerpt), lines: "1-4" }), /def load_apple_0/);
  assert.match(await use("write", { path: "app.py", content: "" }), /^Refused: you have not seen all/);

  assert.match(await use("subagent", { agent: "worker", task: "Say what runs you" }), /^ok/);
  assert.equal(listToolResults(box.requests.at(-2))[0].trim(), realpathSync(program));

  for (let n = 0; n < READS; n++) await use("read", { path: `f${n}.txt`, offset: 1, intent: "" });
  assert.match(await use("expand", { id: foldedId(box.requests.at(-1), "f0.txt") }), /source-0 line 99/);

  assert.match(await command("/context"), /\d+ calls folded/);
  assert.match(await command("/thresh"), /on Bun .*No problems found/s);
  assert.ok(!pi.events.some(({ type }) => type === "extension_error"), "a handler failed");
  assert.equal((await pi.close()).stderr, "");
  yield ["Tarballs into a Pi compiled with Bun", seconds];
}

const WAYS = { git: fromGit, tarballs: fromTarballs, compiled: intoCompiledPi };
const chosen = Object.keys(WAYS).filter((name) => name.includes(process.env.ONLY ?? ""));
assert.ok(chosen.length > 0, `ONLY must be one of ${Object.keys(WAYS).join(", ")}`);
const rows = [];
try {
  for (const name of chosen) for await (const row of WAYS[name](createScratchDirectory())) rows.push(row);
} finally {
  await Promise.all(boxes.map((box) => box.close()));
}
table("Installing", ["Way", "Seconds"], rows);
