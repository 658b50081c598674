// The status in a folded-call line, and the line numbers of its expansion.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox, listToolResults, scriptToolCall } from "../harness/thresh.mjs";
import { generateSources, scriptAnchor, serializeMessages } from "./support.mjs";

const scriptCommand = (command) => scriptToolCall("bash", { command, intent: "" });

test("a folded-call line has the status ok only if the exit status is known", async (t) => {
  const steps = [
    [scriptCommand("sh fail.sh 2>&1 | tail -n 50"), "unknown"],
    [scriptCommand("sh fail.sh || true"), "unknown"],
    [scriptCommand(`sh fail.sh ${"x".repeat(500)} | tail`), "unknown"],
    [
      scriptToolCall("codemode", { code: 'try { await tools.read({ path: "absent", intent: "" }); } catch {}' }),
      "unknown",
    ],
    [
      scriptToolCall("codemode", { code: 'await tools.bash({ command: "sh fail.sh | tail", intent: "" });' }),
      "unknown",
    ],
    [scriptToolCall("codemode", { code: 'await tools.bash({ command: "true", intent: "" });' }), "ok"],
    [scriptCommand("sh fail.sh"), "exit 3"],
    [scriptCommand("true && echo passed"), "ok"],
  ];
  const script = [...steps.map(([step]) => step), scriptAnchor("base"), { text: "done" }];
  const box = await createSandbox(t, { script, files: { "work/fail.sh": "echo failed; exit 3" } });
  await box.print(["--tools", "read,bash,expand,context,codemode", "go"]);
  const messages = serializeMessages(box.requests.at(-1));
  assert.deepEqual(
    messages.match(/(?<=: )[\w ]+(?= id=f-)/g),
    steps.map(([, expected]) => expected),
  );
  assert.match(messages, /<folded_calls>\\nbash sh fail.sh: unknown id=/);
});

test("a folded range is named in its line and expands by file line numbers", async (t) => {
  const expandStep = scriptToolCall("expand", {});
  const script = [
    scriptToolCall("read", { path: "f0.txt", offset: 301, limit: 500, intent: "" }),
    scriptCommand("sed -n '301,400p' f0.txt"),
    scriptAnchor("base"),
    { text: "done" },
    expandStep,
    { text: "expanded" },
  ];
  const box = await createSandbox(t, { script, files: generateSources(1, 900) });
  const pi = box.rpc();
  await pi.prompt("go");
  assert.match(serializeMessages(box.requests.at(-1)), /read f0.txt:301-800: ok id=/);
  const ids = serializeMessages(box.requests.at(-1)).match(/(?<= id=)f-\w+/g);
  expandStep.tools = ids.map((id) => ({ name: "expand", args: { id, lines: "350-351" } }));
  await pi.prompt("again");
  // The fixture counts its lines from 0.
  const expansions = listToolResults(box.requests.at(-1)).slice(-2);
  for (const text of expansions) assert.deepEqual(text.match(/(?<=source-0 line )\d+/g), ["349", "350"]);
});
