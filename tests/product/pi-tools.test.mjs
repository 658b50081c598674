// Thresh's tools together with Pi's strict schemas, codemode and MCP tools.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { extractOutputId, FIND_TARGET, generateSource, startSession, TARGET } from "../curation/fixtures.mjs";

const MCP_SERVER = `
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "m", version: "1" } },
      "tools/list": { tools: [{ name: "read", description: "Lists rows", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: "row\\n".repeat(1500) + "END" }] },
    }[method];
    const error = result ? undefined : { code: -32601, message: "Method not found" };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error }));
  });`;
const files = { "work/app.py": generateSource() };

test("read and bash keep Pi's strict schemas, and a null argument counts as omitted", async (t) => {
  const { box, pi, start } = await startSession(t, { files });
  await pi.close();
  const models = JSON.parse(readFileSync(join(box.agentDir, "models.json"), "utf8"));
  models.providers.fake.compat = { supportsStrictMode: true };
  box.write("agent/models.json", JSON.stringify(models));
  const { use } = start();
  const excerpt = await use("read", { path: "app.py", intent: FIND_TARGET, offset: null, limit: null });
  assert.ok(excerpt.includes(TARGET));
  assert.match(await use("expand", { id: extractOutputId(excerpt), lines: "401-402", intent: null }), /401/);
  assert.match(await use("bash", { command: "echo hello", intent: "", timeout: null }), /^hello/);
  for (const name of ["read", "bash"]) {
    const { strict, parameters } = box.requests[0].body.tools.find((tool) => tool.function.name === name).function;
    assert.deepEqual([strict, parameters.required.toSorted()], [true, Object.keys(parameters.properties).sort()]);
  }
});

test("an MCP tool's result is unchanged, and a codemode script gets Pi's values without an intent", async (t) => {
  const createServer = (exposure) => ({ command: process.execPath, args: ["-e", MCP_SERVER], exposure });
  const mcpServers = { shown: createServer("direct"), scripted: createServer("codemode") };
  const { pi } = await startSession(t, { files: { ...files, "agent/mcp.json": JSON.stringify({ mcpServers }) } });
  assert.equal(await pi.use("mcp__shown__read", {}), `${"row\n".repeat(1500)}END`);
  const code = `
    const rows = await tools.mcp__scripted__read({});
    const { output, exit_code } = await tools.bash({ command: "cat app.py; exit 3" });
    return [rows.content[0].text.length, output.length, exit_code].join();`;
  assert.match(await pi.use("codemode", { code }), new RegExp(`6003,${generateSource().length},3`));
});
