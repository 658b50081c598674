// Time until an ACP agent has its first prompt: Thresh and acpx in turns, on the same agent command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { readClock } from "../../tests/harness/fake-model.mjs";
import { PI_CLI, ROOT } from "../../tests/harness/run-pi.mjs";
import { createSandbox, THRESH_BIN, waitUntil } from "../../tests/harness/thresh.mjs";
import { installTool, runCommand, samples, table } from "../common.mjs";

const ROUNDS = 9;
const ACPX = join(installTool("acpx", "0.28.0"), "dist/cli.js");
const AGENTS = {
  "A minimal one on the ACP SDK": "tests/factory/sdk-agent.mjs",
  "pi-acp": "node_modules/pi-acp/dist/index.js",
};

/** Each way starts its client, and resolves once that has finished. */
function ways(box, pi, argv) {
  const agent = argv.map((word) => `'${word}'`).join(" ");
  const start = (program, args) =>
    spawn(program, args, { cwd: box.cwd, env: box.env, stdio: ["pipe", "pipe", "ignore"] });
  const send = (child, id, method, params) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  box.write("agent/ff-phases/outside.md", `---\nacp_agent: ${JSON.stringify(agent)}\n---\nSay hello.`);
  return {
    async alone() {
      const child = start(argv[0], argv.slice(1));
      send(child, 0, "initialize", { protocolVersion: 1 });
      for await (const line of createInterface({ input: child.stdout })) {
        const { id, result } = JSON.parse(line);
        if (id === 0) send(child, 1, "session/new", { cwd: box.cwd, mcpServers: [] });
        if (id === 1) send(child, 2, "session/prompt", { ...result, prompt: [{ type: "text", text: "Say hello." }] });
      }
    },
    acpx: () => once(start(process.execPath, [ACPX, "--agent", agent, "exec", "Say hello."]), "exit"),
    async engine() {
      const child = start(THRESH_BIN, ["serve"]);
      const session = { id: "s", cwd: box.cwd, agentDir: box.agentDir, mode: "print", hasUi: false, activeTools: [] };
      const phase = { agent, tools: [], isVerbose: false, maxPromptChars: 100_000, phasePrompt: "Say hello." };
      send(child, 0, "factory/acp", {
        session: { ...session, process: "p", settings: null },
        input: { phase, messages: [] },
      });
      for await (const line of createInterface({ input: child.stdout }))
        if (JSON.parse(line).id === 0) child.stdin.end();
    },
    async pi() {
      await runCommand(pi, "/ff-phase outside now");
      await waitUntil(async () => (await pi.send({ type: "get_state" })).data.model.provider === "fake");
    },
  };
}

/** The median milliseconds of each way to the first prompt of the agent in `script`. */
async function measure(script) {
  const files = { "bin/npm": "#!/bin/sh\nexit 1\n" };
  const box = await createSandbox(null, { settings: { quietStartup: true }, files, timeoutMs: 600_000 });
  const promptedAt = join(box.root, "prompted-at");
  chmodSync(join(box.root, "bin/npm"), 0o755);
  symlinkSync(PI_CLI, join(box.root, "bin/pi"));
  Object.assign(box.env, { PROMPTED_AT: promptedAt, PATH: `${join(box.root, "bin")}:${box.env.PATH}` });
  const probe = join(import.meta.dirname, "probe.mjs");
  const argv = [process.execPath, "--import", probe, join(ROOT, script)];
  const pi = box.rpc();
  await pi.send({ type: "get_state" });
  const times = samples();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [way, run] of Object.entries(ways(box, pi, argv))) {
      const startedAt = readClock();
      await run();
      const ms = Number(readFileSync(promptedAt, "utf8")) - startedAt;
      if (!(ms > 0)) throw new Error(`${way} did not prompt ${script}`);
      times.add(way, ms);
    }
  }
  await box.close();
  return times.medians();
}

export async function firstPrompt() {
  const rows = [];
  for (const [name, script] of Object.entries(AGENTS)) {
    const { alone, acpx, engine, pi } = await measure(script);
    rows.push([name, alone, acpx, engine, (engine / acpx).toFixed(2), pi, (pi / acpx).toFixed(2)]);
  }
  const head = ["Agent", "Its own start", "acpx", "Thresh, engine cold", "Ratio", "Thresh, command in Pi", "Ratio"];
  table(`Milliseconds to an agent's first prompt, medians of ${ROUNDS}`, head, rows);
}
