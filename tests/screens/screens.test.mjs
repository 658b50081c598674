import assert from "node:assert/strict";
import { test } from "node:test";
import { generateSources, scriptAnchor, scriptReads, serializeMessages } from "../context/support.mjs";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import { openTerminal, WIDTHS } from "./support.mjs";

const listProgress = (start, count) =>
  Array.from({ length: count }, (_, index) => `   Compiling package-${start + index} v1.0.${index}`);
const BUILD_LOG = [
  ...listProgress(0, 300),
  "error[E0308]: mismatched types",
  "  --> src/retry.rs:41:17",
  '41 |     let delay: u64 = "5";',
  "   |                      ^^^ expected `u64`, found `&str`",
  ...listProgress(300, 12),
  "error: could not compile `app` due to 1 previous error",
].join("\n");
const files = { "work/build.log": BUILD_LOG, "work/build": "cat build.log; exit 101", ...generateSources(4, 300) };
const BUILD_CALL = scriptToolCall("bash", { command: "sh build", intent: "why the build fails" });

for (const columns of WIDTHS) {
  test(`excerpts, folds and the browser at ${columns} columns`, async (t) => {
    const script = [
      BUILD_CALL,
      { text: "first answer" },
      ...scriptReads(0, 4),
      scriptAnchor("survey"),
      { text: "second answer" },
      { text: "third answer" },
    ];
    const box = await createSandbox(undefined, { script, files, settings: { quietStartup: true } });
    const terminal = await openTerminal(t, box, { columns });

    terminal.submit("build it");
    await terminal.waitFor(/Thresh saved ~\$\S+ net \(\S+ fewer input tokens in 2 requests\)/);
    await terminal.assertScreen(/\$ sh build/, /first answer/);
    terminal.press("C-o");
    await terminal.assertScreen(/package-297/, /shown to the model · failed · o\d+$/m);
    terminal.press("C-o");

    terminal.submit("read on");
    await terminal.waitFor(/second answer/);
    await terminal.waitFor(/in 8 requests/);
    await terminal.assertScreen(/Folded \d/, /Folded \d/);
    terminal.submit("/expand ");
    await terminal.assertScreen(/Calls and transcripts/, /esc close/);
    terminal.press("Up", "Enter");
    await terminal.waitFor(/esc back/);
    terminal.press("G");
    await terminal.assertScreen(/package-310/, /317\/317/);
    terminal.press("Escape");
    await terminal.waitFor(/esc close/);
    terminal.press("g");
    await terminal.waitFor(/Gave the model the output of/);
    terminal.submit("go on");
    await terminal.waitFor(/third answer/);
    assert.match(serializeMessages(box.requests.at(-1)), /package-150/);
    assert.doesNotMatch(JSON.stringify(box.requests), /\/expand to browse|Thresh saved/);
    terminal.submit("/tree");
    await terminal.waitFor(/\[anchor survey: \w/);
  });
}

test("a resumed session shows its folds and savings, and /unfold restores the calls", async (t) => {
  const script = [BUILD_CALL, ...scriptReads(0, 4), scriptAnchor("survey"), { text: "done" }, { text: "stock answer" }];
  const box = await createSandbox(undefined, { script, files, settings: { quietStartup: true } });
  await box.print(["survey"]);
  assert.doesNotMatch(serializeMessages(box.requests.at(-1)), /source-0 line 7/);
  const terminal = await openTerminal(t, box, { args: ["--continue"], columns: 80 });
  await terminal.waitFor(/Folded \d earlier calls[\s\S]*Thresh (saved|cost)/);
  assert.match(terminal.screen(), /^ folded/m);

  const { id } = box.readSessionEntries().find(({ message }) => message?.details?.thresh).message.details.thresh;
  terminal.submit(`/expand ${id} 151`);
  await terminal.waitFor(/@@ 151-151\s+Compiling package-150/);
  terminal.submit("/unfold ");
  await terminal.waitFor(/Restored \d folded calls/);
  await box.print(["--continue", "--no-extensions", "go on"]);
  const messages = serializeMessages(box.requests.at(-1));
  assert.match(messages, /source-0 line 7/);
  assert.doesNotMatch(messages, /folded_calls|package-150/);
});

test("a directory read shows its first lines, and its whole page when expanded", async (t) => {
  const source = "export function computeRetryDelay(attempt) {\n  return 2 ** attempt;\n}\n";
  const script = [scriptToolCall("read", { path: "src", intent: "computeRetryDelay" }), { text: "found it" }];
  const box = await createSandbox(undefined, { script, files: { "work/src/retry.js": source } });
  const terminal = await openTerminal(t, box, { columns: 80 });
  terminal.submit("search");
  await terminal.assertScreen(/read src/, /found it/);
  terminal.press("C-o");
  await terminal.waitFor(/2 \*\* attempt[\s\S]*shown to the model · o\d+$/m);
});

test("a pinned call is not folded", async (t) => {
  const script = [...scriptReads(0, 4), { text: "first answer" }, scriptAnchor("survey"), { text: "second answer" }];
  const box = await createSandbox(undefined, { script, files });
  const terminal = await openTerminal(t, box);
  terminal.submit("read");
  await terminal.waitFor(/first answer/);
  terminal.submit("/expand ");
  await terminal.waitFor(/esc close/);
  terminal.press("Up", "p");
  await terminal.waitFor(/f0\.txt +pinned/);
  terminal.press("Escape");
  await terminal.waitFor(/^(?![\s\S]*esc close)/);
  terminal.submit("go on");
  await terminal.waitFor(/second answer/);
  const messages = serializeMessages(box.requests.at(-1));
  assert.match(messages, /source-0 line 7/);
  assert.doesNotMatch(messages, /source-1 line 7/);
});
