import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { extractOutputId, generateSources, scriptReads } from "../context/support.mjs";
import { createGate } from "../harness/fake-model.mjs";
import { createSandbox, listToolResults, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  FINAL_REPLY,
  findToolEndEvent,
  getLastResult,
  listChildRequests,
  scriptChildReply,
  scriptDelegation,
  waitForProgress,
} from "./support.mjs";

const createLines = (count, word) => Array.from({ length: count }, (_, index) => `${word} ${index + 1}`).join("\n");

/** Creates a reply whose text is computed when it is sent. */
const createLazyReply = (step, getText) => Object.defineProperty(step, "text", { get: getText });

/** Creates a parent's call of `expand`, whose arguments are computed when it is sent. */
const createExpandStep = (getArguments) =>
  Object.defineProperty({ last: "EXPAND", times: "always" }, "tools", {
    get: () => [{ name: "expand", args: getArguments() }],
  });

function readSavedTexts(box) {
  const directory = join(box.agentDir, "thresh");
  const entries = existsSync(directory) ? readdirSync(directory, { recursive: true, withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"));
}

test("a report before a tool call reaches the next step and the parent, without the remarks", async (t) => {
  const [findings, plan] = [createLines(30, "finding"), createLines(30, "step")];
  const chain = [
    { agent: "scout", task: "look" },
    { agent: "planner", task: "plan {previous}" },
  ];
  const script = [
    scriptDelegation({ chain }),
    scriptChildReply("Task: look", scriptToolCall("ls", {}, { text: "Let me look at the files." })),
    scriptChildReply("", scriptToolCall("ls", {}, { text: findings })),
    scriptChildReply("", { text: "See my report above." }),
    scriptChildReply("Task: plan", scriptToolCall("ls", {}, { text: plan })),
    scriptChildReply("", scriptToolCall("ls", {}, { text: "Noch eine Prüfung." })),
    scriptChildReply("", { text: "詳細は上記の報告をご覧ください。" }),
    createExpandStep(() => ({ id: getLastResult(box).match(/id=(\w+)\]\n\[run id=\w+\]$/)[1] })),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script });
  const pi = box.rpc();
  await pi.prompt("GO");
  const task = listChildRequests(box)[3].body.messages.at(-1).content[0].text;
  const expected = `Task: plan ${findings}\n\nSee my report above.\n[1 intermediate message omitted; transcript: expand id=`;
  assert.equal(task.slice(0, expected.length), expected);
  assert.ok(
    getLastResult(box).includes(`${plan}\n\n詳細は上記の報告をご覧ください。\n[1 intermediate message omitted;`),
  );
  await pi.prompt("EXPAND");
  assert.match(getLastResult(box), /Noch eine Prüfung/);
});

test("a long answer keeps its tail, and the marker's range returns exactly the omitted lines", async (t) => {
  const answer = `${createLines(1800, "finding")}\nVERDICT: needs changes`;
  const parseOmissionMarker = () =>
    getLastResult(box).match(/\n\[lines (\d+)-(\d+) of 1801 omitted; expand lines="(.*)" id=(\w+)\]\n/);
  const script = [
    scriptDelegation({ agent: "reviewer", task: "review" }),
    scriptChildReply("Task: review", { text: answer }),
    createExpandStep(() => ({ lines: parseOmissionMarker()[3], id: parseOmissionMarker()[4] })),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script });
  const pi = box.rpc();
  await pi.prompt("GO");
  const [head, tail] = getLastResult(box).split(parseOmissionMarker()[0]);
  await pi.prompt("EXPAND");
  const gap = getLastResult(box)
    .match(/^finding \d+$/gm)
    .join("\n");
  assert.equal([head, gap, tail.replace(/\n\[transcript.*/s, "")].join("\n"), answer);
});

for (const flags of [[], ["--no-session"]]) {
  test(`a child's id has the lifetime of the parent's ids, with flags [${flags}]`, async (t) => {
    const getId = () => listToolResults(listChildRequests(box)[1])[0].match(/id=(\w+)/)[1];
    const script = [
      scriptDelegation({ agent: "scout", task: "find" }),
      scriptChildReply("Task: find", scriptToolCall("read", { path: "log", intent: "find the needle" })),
      createLazyReply(
        scriptChildReply("needle is here", {}),
        () => `It is in ${getId()}, not in expand id=o000000000000001.`,
      ),
      createExpandStep(() => ({ id: getId(), lines: "77" })),
      FINAL_REPLY,
    ];
    const files = {
      "work/log": `${createLines(900, "hay number")}\nthe needle is here\n${createLines(900, "straw number")}`,
    };
    const box = await createSandbox(t, { script, files });
    const { events } = await box.json([...flags, "GO", "EXPAND"]);
    assert.ok(
      findToolEndEvent(events).result.content[0].text.startsWith(
        `It is in ${getId()}, not in expand id=(unavailable).`,
      ),
    );
    assert.match(getLastResult(box), /^hay number 77$/m);
    const isSaved = () => readSavedTexts(box).some((text) => text.includes("hay number 77\n"));
    await waitUntil(() => isSaved() === (flags.length === 0));
  });
}

test("the id of a call that was folded in the child works in the parent", async (t) => {
  const script = [
    scriptDelegation({ agent: "scout", task: "read" }),
    ...scriptReads(0, 40).map((step) => scriptChildReply("", step)),
    createLazyReply(
      scriptChildReply("", {}),
      () => `The evidence is ${extractOutputId(listChildRequests(box).at(-1), "read f2.txt")}.`,
    ),
    createExpandStep(() => ({ id: getLastResult(box).match(/^The evidence is (\S+)\./)[1] })),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: generateSources(40) });
  await box.json(["GO", "EXPAND"]);
  assert.match(getLastResult(box), /source-2 line 0 .*source-2 line 99 /s);
});

test("values of a secret file reach no saved text, progress, details or next step, even without their keys", async (t) => {
  const [password, token] = ["plum-Orbit-7731", "q8ZtR2mXw4Lk9VbN"];
  const dotenv = `NODE_ENV=production\nDB_PASSWORD=${password}\nUPSTREAM=${token}\n`;
  const answer = `It logs in with ${password} in production.\n${createLines(1500, "finding")}\n${dotenv}Use \`${token}\`.`;
  const gate = createGate();
  const chain = [
    { agent: "worker", task: "inspect" },
    { agent: "planner", task: "plan {previous}" },
  ];
  const script = [
    scriptDelegation({ chain }),
    scriptChildReply("Task: inspect", scriptToolCall("read", { path: ".env", intent: "" })),
    scriptChildReply(password, scriptToolCall("bash", { command: `echo ${password} >&2; exit 1`, intent: "" })),
    scriptChildReply(password, { text: answer, gate }),
    scriptChildReply("Task: plan", { text: "the plan" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: { "work/.env": dotenv } });
  const pi = box.rpc();
  const settled = pi.prompt("GO");
  await waitForProgress(pi, "→ bash");
  gate.release();
  const events = await settled;
  const savedText = readSavedTexts(box).join("\n");
  assert.match(savedText, /It logs in with \[REDACTED\] in production\.\nfinding 1\n/);
  assert.match(savedText, /## result of read\n\(not kept/);
  const texts = {
    savedText,
    events: JSON.stringify(events),
    nextStep: JSON.stringify(listChildRequests(box).at(-1).body),
  };
  for (const [name, text] of Object.entries(texts)) {
    assert.ok(!text.includes(password) && !text.includes(token), `${name} contains a secret value`);
  }
});
