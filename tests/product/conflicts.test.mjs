// Name conflicts with other extensions, and the doctor's report.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FIND_TARGET, generateSource, startSession } from "../curation/fixtures.mjs";
import { PI_CLI, ROOT } from "../harness/run-pi.mjs";
import { createSandbox, THRESH_BIN, waitUntil } from "../harness/thresh.mjs";

const createExtensionFiles = (tools, commands = []) => ({
  "agent/other/package.json": JSON.stringify({ name: "other", pi: { extensions: ["./index.ts"] } }),
  "agent/other/index.ts": `export default (pi) => {
    for (const name of ${JSON.stringify(tools)}) pi.registerTool({ name, label: name, description: "theirs",
      parameters: { type: "object", properties: {} }, execute: async () => ({ content: [{ type: "text", text: "theirs" }] }) });
    for (const name of ${JSON.stringify(commands)}) pi.registerCommand(name, { handler: async () => {} });
  };`,
});

for (const packages of [
  [ROOT, "./other"],
  ["./other", ROOT],
]) {
  test(`conflicting features are disabled, with the other extension ${packages[0] === ROOT ? "last" : "first"}`, async (t) => {
    const conflictingTools = ["bash", "subagent", "context", "web_search"];
    const files = {
      ...createExtensionFiles(conflictingTools, ["feature-factory", "usage", "search"]),
      "work/app.py": generateSource(),
    };
    const { box, pi } = await startSession(t, { files, settings: { packages } });
    const notice = await waitUntil(() => pi.notices()[0]);
    assert.match(notice, /other owns bash, so the curation feature is off. To use Thresh's, run `pi remove .\/other`/);
    assert.equal(await pi.use("read", { path: "app.py", intent: FIND_TARGET }), generateSource());
    const tools = box.requests[0].body.tools.map((tool) => tool.function);
    assert.deepEqual(
      tools
        .filter((tool) => tool.description === "theirs")
        .map((tool) => tool.name)
        .sort(),
      conflictingTools.sort(),
    );
    assert.match(await pi.command("/thresh"), /Features off +curation, context, subagents, factory\n/);
    const { commands } = (await pi.send({ type: "get_commands" })).data;
    assert.deepEqual(
      commands.filter(({ name }) => /:\d$/.test(name)),
      [],
    );
  });
}

test("no output is excerpted if another extension owns expand", async (t) => {
  const files = { ...createExtensionFiles(["expand"]), "work/app.py": generateSource() };
  const { pi } = await startSession(t, { files, settings: { packages: [ROOT, "./other"] } });
  assert.equal(await pi.use("read", { path: "app.py", intent: FIND_TARGET }), generateSource());
});

test("with every feature disabled, the request is stock Pi's", async (t) => {
  const names = ["expand", "curation", "context", "subagents", "web", "quota", "factory", "doctor"];
  const thresh = Object.fromEntries(names.map((name) => [name, { enabled: false }]));
  const box = await createSandbox(t, { script: [{ text: "ok", times: "always" }], settings: { thresh } });
  await box.print(["hello"]);
  await box.print(["--no-extensions", "hello"]);
  const [off, stock] = box.requests.map(({ body: { tools, messages } }) => ({ tools, messages }));
  assert.deepEqual(off, stock);
});

test("thresh doctor queries Pi, reports each problem with a hint, and never prompts the model", async (t) => {
  const box = await createSandbox(t, { files: { "bin/pi": `#!/bin/sh\nexec node "${PI_CLI}" "$@"\n` } });
  chmodSync(join(box.root, "bin/pi"), 0o755);
  const runDoctor = (PATH = `${box.root}/bin:${box.env.PATH}`) =>
    spawnSync(THRESH_BIN, ["doctor"], { cwd: box.cwd, env: { ...box.env, PATH }, encoding: "utf8" });
  const healthy = runDoctor();
  assert.match(healthy.stdout, /Pi +\d+\.\d+\.\d+ on Node[\s\S]*Curator model +auto[\s\S]*No problems found/);
  assert.equal(healthy.status, 0);

  box.write("agent/settings.json", JSON.stringify({ packages: [ROOT], thresh: { curator: { modle: "local" } } }));
  assert.match(runDoctor().stdout, /Features on[\s\S]*Did you mean thresh.curator.model\?/);
  box.write("agent/agents/bad.md", "---\nname: [\n---\nHello");
  box.write("agent/ff-phases/building.md", "---\nthinking: lots\n---\nBuild");
  assert.match(runDoctor().stdout, /Search +auto.*duckduckgo[\s\S]*- .*bad\.md[\s\S]*- .*building\.md/);
  const withoutPi = runDoctor(box.cwd);
  assert.match(withoutPi.stdout, /Did you mean thresh.curator.model\?[\s\S]*Pi was not found/);
  assert.equal(withoutPi.status, 1);
  box.write("agent/settings.json", "{}");
  assert.match(runDoctor().stdout, /Pi does not load Thresh. Install it there: pi install/);
  assert.equal(box.requests.length, 0);
});
