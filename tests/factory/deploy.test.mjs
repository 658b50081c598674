import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createStockSandbox, PI_CLI } from "../harness/run-pi.mjs";
import { startTmux } from "../harness/terminal.mjs";
import { createSandbox, THRESH_BIN, waitUntil } from "../harness/thresh.mjs";

const PHASE_ORDER =
  "feature-factory architect experience planning fast-building building advanced-building code-reviewing documenting full-reviewing";
const MOCK_AGENT = `node '${join(import.meta.dirname, "agent.mjs")}'`;

async function createDeploySandbox(t, files) {
  const box = await createStockSandbox({ files });
  t.after(box.close);
  box.env.PATH = join(box.root, "bin");
  mkdirSync(box.env.PATH);
  symlinkSync(PI_CLI, join(box.env.PATH, "pi"));
  symlinkSync(process.execPath, join(box.env.PATH, "node"));
  const directory = join(box.agentDir, "ff-phases");
  return {
    box,
    directory,
    readPhaseFile: (name) => readFileSync(join(directory, name), "utf8"),
    runDeploy: (args, input = "") =>
      spawnSync(THRESH_BIN, ["deploy", ...args], { cwd: box.cwd, env: box.env, input, encoding: "utf8" }),
  };
}

test("deploy prompts for each phase in order, and -y keeps the answers and every edit", async (t) => {
  const { box, directory, readPhaseFile, runDeploy } = await createDeploySandbox(t);
  assert.match(runDeploy([], "\n\n").stderr, /nothing was written/);
  assert.equal(existsSync(directory), false);

  const interactiveRun = runDeploy(
    [],
    `${"\n\n".repeat(3)}\nsmall\n\n\nwhat\nacp\nmy-agent --acp\ndeep\njson\n${"\n\n".repeat(4)}`,
  );
  assert.equal(interactiveRun.status, 0, interactiveRun.stderr);
  assert.equal([...interactiveRun.stdout.matchAll(/^([a-z-]+): /gm)].map((match) => match[1]).join(" "), PHASE_ORDER);
  assert.match(interactiveRun.stdout, /Note: .*my-agent is neither a known name nor a program/);
  assert.match(readPhaseFile("planning.md"), /runtime: native\nmodel: small\n/);
  assert.match(
    readPhaseFile("building.md"),
    /runtime: acp\nacp_agent: "my-agent --acp"\nmodel: deep\nacp_format: json\n/,
  );

  box.write(
    "agent/ff-phases/documenting.md",
    `${readPhaseFile("documenting.md")}Write in Welsh.\n`.replaceAll("\n", "\r\n"),
  );
  const readAllFiles = () => readdirSync(directory).map(readPhaseFile);
  const before = readAllFiles();
  assert.match(runDeploy(["-y"]).stdout, /documenting +kept as you edited it/);
  assert.deepEqual([readAllFiles(), before.length], [before, 10]);

  box.write("agent/ff-phases/architect.md", "---\ntools: [read\n---\nMine.");
  const broken = runDeploy(["-y"]);
  assert.match(broken.stdout, /architect.md was left as it is: line \d+: invalid YAML/);
  assert.deepEqual([broken.status, readPhaseFile("architect.md")], [1, "---\ntools: [read\n---\nMine."]);
});

test("--from imports OpenCode's agents, without overwriting edited files", async (t) => {
  const formatAgentFile = (body) =>
    `---\nmode: subagent\nmodel: fake/small\ntools:\n  write: false\n  edit: false\n---\n${body}\n`;
  const { readPhaseFile, runDeploy } = await createDeploySandbox(t, {
    "home/.config/opencode/agents/planning.md": formatAgentFile("Their planning."),
    "home/.config/opencode/agents/building.md": formatAgentFile("Their building."),
    "home/.config/opencode/agent/team/audit.md": formatAgentFile("Their audit."),
    "agent/ff-phases/Building.md": "My building.",
  });
  runDeploy(["-y"]);
  assert.equal(runDeploy(["-y", "--from"]).status, 0);
  runDeploy(["-y"]);
  assert.match(
    readPhaseFile("planning.md"),
    /model: fake\/small\ntools: \[read, grep, find, ls, bash, web[\s\S]*Their planning/,
  );
  assert.match(readPhaseFile("team-audit.md"), /workflow_phase: false[\s\S]*Their audit/);
  assert.equal(readPhaseFile("Building.md"), "My building.");
  assert.match(readPhaseFile("Building.md.imported1"), /Their building/);
  assert.match(runDeploy(["-y", "--from", "nowhere"]).stderr, /nowhere is not a directory/);
});

test("--list-models prints Pi's models, each agent's models, and install hints", async (t) => {
  const { directory, runDeploy } = await createDeploySandbox(t, {
    "agent/ff-phases/mine.md": `---\nacp_agent: ${MOCK_AGENT}\n---\nGo.`,
  });
  const { stdout, stderr } = runDeploy(["--list-models"]);
  assert.match(stdout, /^Native models\n {2}fake\/main\n {2}fake\/small\n/, stderr);
  assert.match(stdout, /node\n {4}quick\n {4}deep\n {2}26 known agents not installed; --list-acp-models.*\n$/);
  assert.match(runDeploy(["--list-acp-models"]).stdout, /^ACP agents[\s\S]*pi is not installed.*npm install -g pi-acp/);
  assert.deepEqual(readdirSync(directory), ["mine.md"]);
});

test("deploy reports a model that neither Pi nor the ACP agent offers", async (t) => {
  const { runDeploy } = await createDeploySandbox(t);
  const answers = `\nqwxzy\n\nsmall:high\n\nfast\nacp\n${MOCK_AGENT}\ndeeep\n\n${"\n\n".repeat(6)}`;
  const notes = runDeploy([], answers).stdout.match(/^Note: .*/gm);
  assert.equal(notes.length, 2, notes.join("\n"));
  assert.match(notes[0], /feature-factory\.md: the model "qwxzy" is unknown or has no credentials/);
  assert.match(notes[1], /planning\.md: .*"deeep". It offers: quick, deep/);
});

test("deploy refuses a misspelled model from a pipe, and prompts again in a terminal", async (t) => {
  const { box, directory, readPhaseFile, runDeploy } = await createDeploySandbox(t);
  const piped = runDeploy([], `\nsmlal\n${"\n\n".repeat(9)}`);
  assert.match(piped.stderr, /nothing was written.*"smlal".*Did you mean small/);
  assert.deepEqual([piped.status, existsSync(directory)], [1, false]);

  box.env.PATH += `:${process.env.PATH}`;
  const terminal = startTmux(box, [THRESH_BIN, "deploy"]);
  for (const answer of ["", "smlal"]) terminal.submit(answer);
  await terminal.waitFor(/Not accepted: the model "smlal"/);
  for (const answer of ["small", "", "later", "later", ...Array(15).fill("")]) terminal.submit(answer);
  await terminal.waitFor(/full-reviewing: [\s\S]*model \[inherit\]/);
  terminal.submit("");
  await waitUntil(() => existsSync(join(directory, "full-reviewing.md")));
  assert.match(readPhaseFile("feature-factory.md"), /^model: small$/m);
  assert.match(readPhaseFile("architect.md"), /^model: later$/m);
});

test("deploy reports a mistyped key and an empty file, and an invalid file only once", async (t) => {
  const box = await createSandbox(t, {
    files: {
      "agent/ff-phases/planning.md": "---\nmodle: small\n---\nPlan.",
      "agent/ff-phases/building.md": "",
      "agent/ff-phases/documenting.md": "---\nruntime: sideways\n---\nWrite.",
    },
  });
  const { stdout } = spawnSync(THRESH_BIN, ["deploy", "-y"], { env: box.env, encoding: "utf8" });
  assert.match(stdout, /Note: .*planning\.md.*modle/);
  assert.match(stdout, /(Note|Problem): .*building\.md.*empty/);
  assert.equal(stdout.match(/documenting\.md/g).length, 1);
});

test("--from withholds each tool that OpenCode restricts, and says why", async (t) => {
  const allTools = "read grep find ls bash edit write web_search web_fetch".split(" ");
  const cases = {
    pattern: ['permission:\n  bash:\n    "*": allow\n    "rm *": deny', "bash"],
    ask: ["permission:\n  edit: ask", "edit write"],
    wildcard: ['tools:\n  "web*": false', "web_search web_fetch"],
    legacy: ["tools:\n  write: false", "edit write"],
    shorthand: ["permission: ask", allTools.join(" ")],
    overridden: ['permission:\n  bash:\n    "rm *": deny\n    "*": allow', ""],
    task: ["permission:\n  task: deny", ""],
    external: ["permission:\n  external_directory: deny", "read grep find ls bash edit write"],
    list: ['permissions:\n  - {action: shell, resource: "git push *", effect: deny}', "bash"],
    configured: ["description: Restricted in opencode.jsonc", "read"],
  };
  const files = Object.entries(cases).map(([name, [keys]]) => [
    `work/.opencode/agents/${name}.md`,
    `---\n${keys}\n---\nGo.`,
  ]);
  const { box, readPhaseFile, runDeploy } = await createDeploySandbox(t, {
    ...Object.fromEntries(files),
    "work/opencode.jsonc":
      '\ufeff// Comment\r\n{"agent": {"configured": {"permission": {"read": {"*.key": "deny"}}}},}',
  });
  const { stdout, status } = runDeploy(["-y", "--from", ".opencode"]);
  assert.equal(status, 0, stdout);
  for (const [name, [, withheld]] of Object.entries(cases)) {
    const expected = allTools.filter((tool) => !withheld.split(" ").includes(tool));
    assert.equal(/^tools: \[(.*)\]$/m.exec(readPhaseFile(`${name}.md`))?.[1], expected.join(", "), name);
  }
  assert.match(stdout, /pattern: bash withheld because of the rule `bash` "rm \*": deny/);

  box.write("home/.config/opencode/opencode.json", '{"permission": {"bash": {"rm *": "deny"}}}');
  runDeploy(["-y", "--from", ".opencode/agents"]);
  assert.doesNotMatch(readPhaseFile("task.md"), /bash/);
  box.write("work/opencode.jsonc", "{ invalid");
  assert.match(runDeploy(["-y", "--from", ".opencode"]).stderr, /permissions in .*opencode\.jsonc cannot be read/);
});
