import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { PI_CLI, ROOT } from "../harness/run-pi.mjs";
import { createSandbox, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  APPROVE_ALWAYS,
  getLastUserText,
  scriptApproval,
  sendCommand,
  waitForExit,
  waitForNotification,
} from "./support.mjs";

const formatNodeCommand = (script, ...args) => JSON.stringify(["node", `'${script}'`, ...args].join(" "));
const formatMockCommand = (mode) => formatNodeCommand(join(import.meta.dirname, "agent.mjs"), mode);
const SDK_AGENT = formatNodeCommand(join(import.meta.dirname, "sdk-agent.mjs"));

const createPhaseFile = (name, agent, keys = "") => ({
  [`agent/ff-phases/${name}.md`]: `---\nruntime: acp\nacp_agent: ${agent}\n${keys}\n---\nINSTRUCTIONS of ${name}`,
});

function readAgentLog(box) {
  const log = join(box.cwd, "agent.jsonl");
  return existsSync(log) ? readFileSync(log, "utf8").trim().split("\n").map(JSON.parse) : [];
}

const listAcpMessages = (box) =>
  box.readSessionEntries().flatMap(({ message }) => (message?.provider === "feature-factory-acp" ? message : []));

test("an SDK agent's tool calls are displayed but not executed by Pi, and its permission request reaches the user", async (t) => {
  const box = await createSandbox(t, { files: createPhaseFile("outside", SDK_AGENT, "acp_format: json\ntools: read") });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "/ff-phase outside improve it" });
  const question = await pi.waitFor((event) => event.method === "select");
  assert.match(question.title, /Change the port[\s\S]*8443/);
  pi.write({ type: "extension_ui_response", id: question.id, value: "Allow" });
  await pi.waitFor((event) => event.type === "agent_settled");
  const [{ content, stopReason }] = listAcpMessages(box);
  assert.equal(stopReason, "stop");
  assert.match(content.map((block) => block.text).join("\n"), /⚙ Open server.toml[\s\S]*The port is changed/);
  assert.equal(pi.events.filter((event) => event.type === "tool_execution_start").length, 0);
  await waitUntil(async () => (await pi.send({ type: "get_state" })).data.model.provider === "fake");
  const { models } = (await pi.send({ type: "get_available_models" })).data;
  assert.ok(models.every((model) => model.provider !== "feature-factory-acp"));
});

test("pi-acp builds with the chosen model, and neither its banner nor its silent failure is an answer", async (t) => {
  const box = await createSandbox(t, {
    files: { ...createPhaseFile("building", "pi", "model: fake/small"), "bin/npm": "#!/bin/sh\nexit 1\n" },
    script: [
      scriptApproval("THE PLAN", { model: "main" }),
      { model: "small", status: 400, text: "no" },
      scriptToolCall("write", { path: "built.txt", content: "built\n" }, { model: "small" }),
      scriptApproval("Built.", { model: "small" }),
      scriptApproval("Fine.", { model: "main", times: 3 }),
    ],
  });
  const bin = join(box.root, "bin");
  chmodSync(join(bin, "npm"), 0o755);
  symlinkSync(PI_CLI, join(bin, "pi"));
  symlinkSync(join(ROOT, "node_modules/pi-acp/dist/index.js"), join(bin, "pi-acp"));
  box.env.PATH = `${bin}:${box.env.PATH}`;
  const pi = box.rpc();
  assert.match(await sendCommand(pi, "/feature-factory Add a file"), /failed in building[\s\S]*empty answer/);
  assert.match(await sendCommand(pi, "/feature-factory resume"), /done/);
  assert.equal(readFileSync(join(box.cwd, "built.txt"), "utf8"), "built\n");
  assert.match(getLastUserText(box.requests[2]), /INSTRUCTIONS of building[\s\S]*Add a file[\s\S]*THE PLAN/);
});

test("Gemini CLI's model is set with session/set_model, and antigravity runs the registry's command", async (t) => {
  const box = await createSandbox(t, {
    files: {
      "agent/ff-phases/plain.md": '---\nruntime: acp\nmodel: "feature-factory-acp/gemini"\n---\nGo.',
      "agent/ff-phases/pro.md": "---\nmodel: feature-factory-acp/gemini/gemini-2.5-pro\n---\nGo.",
      ...createPhaseFile("typo", "gemini", "model: gemini-9"),
      ...createPhaseFile("google", "antigravity"),
    },
  });
  const installMockAgent = (name) => {
    const command = `'${process.execPath}' '${join(import.meta.dirname, "agent.mjs")}'`;
    box.write(`bin/${name}`, `#!/bin/sh\necho "${name} $*" > command.txt\nexec ${command} "$@"\n`);
    chmodSync(join(box.root, "bin", name), 0o755);
  };
  installMockAgent("gemini");
  box.env.PATH = join(box.root, "bin");
  const pi = box.rpc();
  async function runPhase(name) {
    const startIndex = pi.events.length;
    await pi.send({ type: "prompt", message: `/ff-phase ${name} go` });
    await pi.waitFor((event) => event.type === "agent_settled", startIndex);
    await waitUntil(async () => (await pi.send({ type: "get_state" })).data.model.provider === "fake");
    return listAcpMessages(box).at(-1);
  }
  assert.equal((await runPhase("plain")).stopReason, "stop");
  assert.equal((await runPhase("pro")).stopReason, "stop");
  assert.deepEqual(
    readAgentLog(box).flatMap(({ method, params }) => (method === "session/set_model" ? params : [])),
    [{ sessionId: "s", modelId: "gemini-2.5-pro" }],
  );
  assert.equal((await runPhase("typo")).stopReason, "error");
  await waitForNotification(pi, /"gemini-9". It offers: auto, gemini-2.5-pro/);

  assert.match(
    await sendCommand(pi, "/ff-phase google go", /not installed/),
    /Gemini CLI is installed.*acp_agent: gemini/,
  );
  for (const command of ["antigravity acp --process-per-session", "agy_acp_server.par"]) {
    installMockAgent(command.split(" ")[0]);
    assert.equal((await runPhase("google")).stopReason, "stop");
    assert.ok(readFileSync(join(box.cwd, "command.txt"), "utf8").startsWith(command));
  }
});

test("a small context drops the oldest messages, and permissions follow the phase's tools", async (t) => {
  const box = await createSandbox(t, {
    files: {
      ...createPhaseFile(
        "building",
        formatMockCommand("work"),
        "model: Deep\ncontext_window: 3000\ntools: read\nacp_format: json",
      ),
      ...createPhaseFile("documenting", formatMockCommand("work")),
    },
    script: [{ text: `OLD ${"talk ".repeat(2000)}` }, scriptApproval("THE PLAN"), APPROVE_ALWAYS],
  });
  const run = await box.print(["chat", "/feature-factory THE REQUEST"]);
  assert.match(run.stdout, /Feature Factory done/, run.stderr);
  assert.ok(Number(/Cost: \$(\S+)/.exec(run.stdout)[1]) > 0.5);
  const listParams = (method) =>
    readAgentLog(box).flatMap((message) => (message.method === method ? message.params : []));
  const [truncatedPrompt, fullPrompt] = listParams("session/prompt").map(({ prompt }) => prompt[0].text);
  assert.match(
    truncatedPrompt,
    /\[Truncated [23] earlier messages\][\s\S]*INSTRUCTIONS of building[\s\S]*THE REQUEST[\s\S]*THE PLAN/,
  );
  assert.ok(truncatedPrompt.length <= 2100 && fullPrompt.includes("OLD talk") && !fullPrompt.includes("Truncated"));
  assert.equal(listParams("session/set_config_option").at(-1).value, "deep");
  const [detailed, plain] = listAcpMessages(box).map(({ content }) => content);
  assert.equal(detailed[0].thinking, "pondering");
  assert.equal(detailed.at(-1).text, "read=allow_once edit=reject_once -32601\nPHASE_STATUS: complete");
  assert.deepEqual(plain, [{ type: "text", text: "read=allow_once edit=allow_once -32601\nPHASE_STATUS: complete" }]);
});

test("each failure of an agent names its cause, and an abort terminates its process tree", async (t) => {
  const box = await createSandbox(t, {
    env: { MOCK_API_KEY: "sk-not-for-logs", PATH: `${dirname(process.execPath)}:/usr/bin:/bin` },
  });
  const pi = box.rpc();
  const writePhaseFile = (...definition) =>
    Object.entries(createPhaseFile(...definition)).forEach((file) => void box.write(...file));
  for (const [definition, cause] of [
    [["planning", "gemini"], /before the first phase[\s\S]*npm install -g @google\/gemini-cli/],
    [["planning", "kiro"], /curl -fsSL https:\/\/cli.kiro.dev\/install \| bash/],
    [["planning", formatMockCommand("crash")], /exited with status 3[\s\S]*it broke, holding \[REDACTED\]/],
    [["planning", formatMockCommand("signed-out")], /needs you to sign in/],
    [["planning", formatMockCommand("empty")], /empty answer/],
    [
      ["documenting", formatMockCommand("work"), "model: huge"],
      /before the first phase[\s\S]*"huge". It offers: quick, deep/,
    ],
  ]) {
    writePhaseFile(...definition);
    const report = await sendCommand(pi, "/feature-factory Add a flag");
    assert.match(report, /^Feature Factory failed/);
    assert.match(report, cause);
  }
  writePhaseFile("documenting", formatMockCommand("work"));
  writePhaseFile("planning", formatMockCommand("hang"));
  await pi.send({ type: "prompt", message: "/feature-factory resume" });
  const { pids } = await waitUntil(() => readAgentLog(box).find((record) => record.pids));
  await pi.send({ type: "abort" });
  await waitForNotification(pi, /^Feature Factory paused in planning/);
  await Promise.all(pids.map(waitForExit));
  assert.equal(readAgentLog(box).at(-1).method, "session/cancel");
  assert.equal(box.requests.length, 0);
});

test("an agent is terminated after the idle timeout", async (t) => {
  const settings = { thresh: { factory: { acpSilenceSeconds: 1 } } };
  const box = await createSandbox(t, { settings, files: createPhaseFile("architect", formatMockCommand("hang")) });
  const run = await box.print(["/architect the store"]);
  assert.match(run.stdout, /sent nothing for 1 s/);
  assert.equal(run.code, 1);
});

test("Pi neither retries a failed agent nor discards a truncated response", async (t) => {
  const box = await createSandbox(t, {
    settings: { retry: { enabled: true, baseDelayMs: 1 } },
    files: {
      ...createPhaseFile("planning", formatMockCommand("busy")),
      ...createPhaseFile("architect", formatMockCommand("cut-off")),
    },
    script: [APPROVE_ALWAYS],
  });
  const run = await box.print(["/feature-factory Add a flag", "/architect the store", "hello"]);
  assert.match(run.stdout, /failed in planning[\s\S]*503 overloaded/, run.stderr);
  assert.equal(readAgentLog(box).filter(({ method }) => method === "session/prompt").length, 2);
  assert.match(JSON.stringify(box.requests[0].body), /read=allow_once/);
});

test("Esc in a permission dialog pauses, and /compact during a turn uses the user's own model", async (t) => {
  const box = await createSandbox(t, {
    settings: { compaction: { keepRecentTokens: 1 } },
    files: createPhaseFile("building", formatMockCommand("work"), "tools: read"),
    script: [APPROVE_ALWAYS],
  });
  const pi = box.rpc();
  const promptUntilDialog = async (message) => {
    const from = pi.events.length;
    await pi.send({ type: "prompt", message });
    return pi.waitFor((event) => event.method === "select", from);
  };
  const { id } = await promptUntilDialog("/feature-factory Add a flag");
  pi.write({ type: "extension_ui_response", id, cancelled: true });
  assert.match(await waitForNotification(pi, /^Feature Factory/), /paused in building[\s\S]*You interrupted it/);
  assert.ok(readAgentLog(box).some(({ result }) => result?.outcome.outcome === "cancelled"));

  await promptUntilDialog("/feature-factory resume");
  assert.equal((await pi.send({ type: "compact" })).error, undefined);
  assert.match(await sendCommand(pi, "/feature-factory status"), /paused in building/);
});

test("a plan and its verdict are found among an agent's messages, even with an unknown stop reason", async (t) => {
  const box = await createSandbox(t, {
    files: createPhaseFile("planning", formatMockCommand("pieces")),
    script: [APPROVE_ALWAYS],
  });
  assert.equal((await box.print(["/feature-factory add a flag"])).code, 0);
  assert.match(getLastUserText(box.requests[0]), /## Plan\s+<text>\s+THE PLAN\s+It is above\.\s+<\/text>/);
});

test("an ACP agent receives no credential from the conversation, and its file changes are reported", async (t) => {
  const token = "ghp_aB3dE6q7Lm2Rt5Vk8Nc1Hs4Jd0Gf6Pb3Wx9U";
  const box = await createSandbox(t, {
    env: { GITHUB_TOKEN: token },
    files: { ...createPhaseFile("architect", formatMockCommand("pieces")), "work/.env": "DATABASE=hunter2\n" },
    script: [scriptToolCall("read", { path: ".env", intent: "all" }), { text: `The token is ${token}.` }],
  });
  const run = await box.print(["Read it", "/architect Review it"]);
  const prompt = JSON.stringify(readAgentLog(box).find(({ method }) => method === "session/prompt"));
  assert.match(prompt, /result is omitted.*The token is \[REDACTED\]/);
  assert.doesNotMatch(prompt, /hunter2|ghp_/);
  assert.match(run.stdout, /Files changed during the read-only phase architect: agent\.jsonl/);
});
