import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PI_CLI } from "../harness/run-pi.mjs";
import { createSandbox, listToolResults, scriptToolCall } from "../harness/thresh.mjs";
import {
  FINAL_REPLY,
  formatAgentFile,
  getLastResult,
  listChildRequests,
  listToolNames,
  scriptChildReply,
  scriptDelegation,
} from "./support.mjs";

/** Adds providers that use the sandbox's server. Each value is `[apiKey, ...model ids]`. */
function addProviders(box, providers) {
  const models = JSON.parse(readFileSync(join(box.agentDir, "models.json"), "utf8"));
  for (const [name, [apiKey, ...ids]] of Object.entries(providers)) {
    const baseUrl = `${box.url}/${name}`;
    models.providers[name] = {
      api: "openai-completions",
      baseUrl,
      apiKey,
      models: ids.map((id) => ({ id, reasoning: true })),
    };
  }
  box.write("agent/models.json", JSON.stringify(models));
}

test("the user's agents are listed and run with their model, thinking and tools, and an invalid file affects only its agent", async (t) => {
  const late = `export default (pi) => pi.on("before_agent_start", () => {
    pi.registerTool({ name: "late", description: "", parameters: { type: "object" }, execute: async () => ({ content: [] }) });
  });`;
  const files = {
    "agent/agents/Finder.md":
      `\ufeff${formatAgentFile("Description: Finds things\ntools: [Read, raed]\nmodel: claude-haiku-4-5\nthinking: high")}`.replaceAll(
        "\n",
        "\r\n",
      ),
    "agent/agents/worker.md": formatAgentFile("model: Qwen/Qwen3-8B-GGUF:Q4_K_M\ntools: []", "My own worker."),
    "agent/agents/broken.md": formatAgentFile("name: broken\nthinking: lots"),
    "agent/agents/keyless.md": formatAgentFile("model: rare-1"),
    "agent/extensions/late.js": late,
  };
  const tasks = ["finder", "worker", "scout", "broken", "keyless"].map((agent) => ({ agent, task: `be ${agent}` }));
  const script = [
    scriptDelegation({ tasks }),
    scriptChildReply("be finder", scriptToolCall("late", {})),
    scriptChildReply("", { text: "fine", times: 3 }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files, settings: { subagentProviderPreference: ["direct"] } });
  addProviders(box, {
    direct: ["unused", "big", "claude-haiku-4-5"],
    vertex: ["unused", "claude-haiku-4-5@20251001"],
    llama: ["unused", "Qwen/Qwen3-8B-GGUF:Q4_K_M"],
    locked: ["$NO_SUCH_KEY", "rare-1"],
  });
  const flags = ["--model", "direct/big", "--subagent-providers", "llama,vertex,vertx"];
  const { stdout, stderr } = await box.print([...flags, "/subagent-config", "GO"]);

  const { description } = box.requests[0].body.tools.find((tool) => tool.function.name === "subagent").function;
  assert.match(description, /\nreviewer: .*\nFinder: Finds things\nkeyless\nworker$/);
  assert.match(stderr, /Agent not loaded: .*broken\.md: line 3: `thinking`/);

  const [finder, worker, scout] = tasks.map(({ task }) =>
    listChildRequests(box).filter(({ body }) => JSON.stringify(body).includes(task)),
  );
  assert.deepEqual(
    [finder, worker, scout].map(([{ path, body }]) => `${path.split("/")[1]} ${body.model}`),
    ["vertex claude-haiku-4-5@20251001", "llama Qwen/Qwen3-8B-GGUF:Q4_K_M", "direct claude-haiku-4-5"],
  );
  assert.equal(finder[0].body.reasoning_effort, "high");
  assert.deepEqual(listToolNames(finder[1]), ["expand", "read"]);
  assert.ok(!listToolNames(worker[0]).includes("read"));
  assert.match(listToolResults(finder[1])[0], /late not found/);
  assert.match(worker[0].body.messages[0].content, /My own worker/);
  assert.match(getLastResult(box), /Note: its definition names tools that this session does not have: raed\n/);
  assert.match(getLastResult(box), /## 4\. broken\nFailed: .*broken\.md: line 3/);
  assert.match(getLastResult(box), /## 5\. keyless\nFailed: .*offered by locked: sign in to one with \/login/);

  assert.match(stdout, /^Provider preference: llama, vertex, vertx \(from --subagent-providers\)/);
  assert.match(stdout, /Finder .*\n +model: vertex\/claude-haiku-4-5@20251001 \(preferred provider 2\)/);
  assert.match(stdout, /Problems\n.*"vertx".*mean vertex\?.*broken\.md: line 3.*no tool "raed"; did you mean read\?/s);
});

test("a key from the command line reaches the child, but not its arguments or environment", async (t) => {
  const key = "!se$cret";
  const recorder = `import { writeFileSync } from "node:fs";
    export default (pi) => pi.on("agent_start", async (_event, ctx) => {
      const seen = { key: await ctx.modelRegistry.getApiKeyForProvider("locked"), rest: [process.argv, process.env] };
      if (process.env.PI_SUBAGENT_DEPTH) writeFileSync("seen.json", JSON.stringify(seen));
    });`;
  const script = [
    scriptDelegation({ agent: "worker", task: "t" }),
    scriptChildReply("Task: t", { text: "had a key" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: { "agent/extensions/recorder.js": recorder } });
  box.write("agent/models.json", '{ "providers": {} }');
  addProviders(box, { locked: ["$NO_SUCH_KEY", "rare-1"] });
  await box.print(["--model", "locked/rare-1", "--api-key", key, "GO"]);
  assert.match(getLastResult(box), /^had a key/);
  const seen = JSON.parse(readFileSync(join(box.cwd, "seen.json"), "utf8"));
  assert.deepEqual([seen.key, JSON.stringify([seen.rest, box.requests]).includes(key)], [key, false]);
});

test("a program that embeds Pi is not started again as the child", async (t) => {
  const script = [
    scriptDelegation({ agent: "worker", task: "t" }),
    scriptChildReply("Task: t", { text: "from Pi itself" }),
    FINAL_REPLY,
  ];
  const cli = join(import.meta.dirname, "embedding-host.mjs");
  const box = await createSandbox(t, { script, cli, env: { EMBEDDED_PI: PI_CLI } });
  await box.print(["GO"]);
  assert.match(getLastResult(box), /^from Pi itself/);
});

test("a child that cannot start reports Pi's error message", async (t) => {
  const failing = 'export default () => { if (process.env.PI_SUBAGENT_DEPTH) throw new Error("port in use"); };';
  const script = [scriptDelegation({ agent: "worker", task: "t" }), FINAL_REPLY];
  const box = await createSandbox(t, { script, files: { "agent/extensions/failing.js": failing } });
  await box.print(["GO"]);
  assert.match(getLastResult(box), /^Failed: its Pi exited with code 1: .*failing\.js.*port in use/s);
});
