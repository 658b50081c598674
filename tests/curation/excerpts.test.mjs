import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../harness/run-pi.mjs";
import { waitUntil } from "../harness/thresh.mjs";
import {
  assertVerbatim,
  buildLog,
  extractOutputId,
  FAILURE,
  FIND_TARGET,
  generateSource,
  runCalls,
  startSession,
  TARGET,
  WHY,
} from "./fixtures.mjs";

const read = ["read", { path: "app.py", intent: FIND_TARGET }];
const files = { "work/app.py": generateSource(), "work/build.log": buildLog() };

test("pi -e loads the package, and read, bash and grep require an intent", async (t) => {
  const options = { files, settings: { packages: [] }, args: ["-e", ROOT, "--tools", "read,bash,grep,expand"] };
  const { requests, results } = await runCalls(t, [read], options);
  const required = Object.fromEntries(requests[0].body.tools.map(({ function: f }) => [f.name, f.parameters.required]));
  for (const name of ["read", "bash", "grep"]) assert.ok(required[name].includes("intent"), name);
  assert.ok(results[0].includes(TARGET));
  assert.ok(results[0].length < generateSource().length / 4);
  assertVerbatim(results[0], generateSource());
});

test("curation covers the part that Pi truncates, and preserves the exit status and the error flag", async (t) => {
  const [big, log] = [generateSource(3000, 2900), buildLog(9000, 40)];
  const calls = [read, ["bash", { command: "cat long.log; exit 3", intent: WHY }]];
  const { results, messages, requests } = await runCalls(t, calls, {
    files: { "work/app.py": big, "work/long.log": log },
  });
  assert.ok(results[0].includes(TARGET));
  assertVerbatim(results[0], big);
  assert.ok(results[1].includes(FAILURE));
  assert.match(results[1], /Command exited with code 3\n.* of 9000 lines.*id=[\w-]+\]$/);
  assertVerbatim(results[1], log);
  assert.deepEqual(
    messages().map(({ isError }) => isError),
    [false, true],
  );
  assert.ok(!requests[0].body.tools.some((tool) => tool.function.name === "grep"), "grep stays inactive");
});

test("the user's shell settings apply, and an excerpt reports a timeout", async (t) => {
  const calls = [
    ["bash", { command: "echo $GREETING", intent: "the greeting" }],
    ["bash", { command: "cat long.log; sleep 30", timeout: 1, intent: WHY }],
  ];
  const options = {
    files: { "work/long.log": buildLog(9000, 40) },
    settings: { shellCommandPrefix: "GREETING=hello" },
  };
  const { results, messages } = await runCalls(t, calls, options);
  assert.equal(results[0], "hello\n");
  assert.ok(results[1].includes(FAILURE));
  assert.match(results[1], /Command timed out after 1 seconds\n.*id=/);
  assert.equal(messages()[1].isError, true);
});

test("output streams, and Esc terminates the command", async (t) => {
  const { pi } = await startSession(t);
  const result = pi.use("bash", { command: "echo started; sleep 60", intent: WHY });
  await pi.waitFor((event) => event.type === "tool_execution_update" && JSON.stringify(event).includes("started\\n"));
  await pi.send({ type: "abort" });
  await result;
  const end = pi.events.find(({ type }) => type === "tool_execution_end");
  assert.equal(end.result.content[0].text, "started\n\n\nCommand aborted");
});

test("expand returns lines, another intent and pages, after a resume, without running anything", async (t) => {
  const log = buildLog(5000, 40);
  const { box, pi, start } = await startSession(t, { files: { ...files, "work/build.log": log } });
  const logId = extractOutputId(
    await pi.use("bash", { command: "echo run >> runs; cat build.log; false", intent: WHY }),
  );
  const codeId = extractOutputId(await pi.use(...read));
  const pages = [await pi.use("expand", { id: logId })];
  await pi.close();
  box.write("work/app.py", "changed");
  const { use } = start(["--continue"]);
  assert.match(await use("expand", { id: logId, lines: "29" }), /^@@ 29-29\nCC build\/obj\/unit_28.o\n\[/);
  assert.match(await use("expand", { id: logId, lines: 30 }), /^@@ 30-30\n/);
  assert.match(await use("expand", { id: codeId, intent: "load_comet_13" }), /def load_comet_13\(/);
  do pages.push(await use("expand", { id: logId, lines: "", intent: null }));
  while (pages.at(-1).includes("go on") && pages.length < 9);
  assert.equal(pages.map((page) => `${page.split("\n").slice(1, -1).join("\n")}\n`).join(""), log);
  assert.match(await use("expand", { id: logId, lines: "9000" }), /5000/);
  assert.match(await use("expand", { id: "../settings.json" }), /is not an id/);
  assert.equal(readFileSync(join(box.cwd, "runs"), "utf8"), "run\n");

  const saved = join(box.agentDir, "thresh/originals", logId);
  assert.deepEqual(
    [saved, `${saved}.json`].map((path) => statSync(path).mode & 0o77),
    [0, 0],
  );
  utimesSync(saved, new Date(0), new Date(0));
  assert.match(await use("expand", { id: logId }), /has expired/);
});

test("under --no-session the saved outputs are deleted when Pi exits, or is killed", async (t) => {
  const { box, pi, start } = await startSession(t, { files, args: ["--no-session"] });
  const temporary = join(box.agentDir, "thresh/temporary");
  for (const [running, end] of [
    [pi, () => pi.close()],
    [start(), (pid) => process.kill(pid, "SIGKILL")],
  ]) {
    const id = extractOutputId(await running.use(...read));
    assert.match(await running.use("expand", { id, lines: "1" }), /def load_apple_0/);
    assert.equal(readdirSync(temporary).length, 1);
    await end(running.pid);
    await waitUntil(() => readdirSync(temporary).length === 0);
  }
  assert.ok(!existsSync(join(box.agentDir, "thresh/originals")));
});

test("binary data is described, not sent", async (t) => {
  const noise = Buffer.from(Array.from({ length: 90_000 }, (_, n) => (n * n + 7 * n) % 251));
  const files = { "work/a.db": Buffer.concat([Buffer.from("SQLite format 3\0"), noise]) };
  const intent = "which tables it has";
  const { results } = await runCalls(
    t,
    [
      ["read", { path: "a.db", intent }],
      ["bash", { command: "cat a.db", intent }],
    ],
    { files },
  );
  for (const result of results) {
    assert.match(result, /^@@ \(binary data, 90016 bytes, starting 53 51 .*\n.*SQLite format 3.*\n.*id=/);
  }
});

test("malformed output produces a bounded excerpt that contains the error", async (t) => {
  const log = buildLog();
  const inputs = {
    crlf: log.replaceAll("\n", "\r\n"),
    colours: log.replaceAll("error:", "\x1b[1;31merror:\x1b[0m").replaceAll("CC", "\x1b[32mCC\x1b[0m"),
    redrawn: `${Array.from({ length: 5000 }, (_, n) => `${n}/5000`).join("\r")}\n${log}`,
    invalid: Buffer.concat([Buffer.from([0xff, 0xfe, 0xc3, 0x0a]), Buffer.from(log)]),
    line: `${"lorem ipsum ".repeat(100_000)}${FAILURE} ${"lorem ipsum ".repeat(100_000)}`,
  };
  const calls = Object.keys(inputs).map((name) => ["bash", { command: `cat ${name}; exit 1`, intent: WHY }]);
  const files = Object.fromEntries(Object.entries(inputs).map(([name, data]) => [`work/${name}`, data]));
  for (const result of (await runCalls(t, calls, { files })).results) {
    assert.ok(result.includes(FAILURE) && result.length < 12_000, result.slice(0, 500));
    assert.ok(!result.includes("\x1b") && !result.includes("\r"));
  }
});
