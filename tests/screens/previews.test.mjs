import assert from "node:assert/strict";
import { test } from "node:test";
import { buildLog, FIND_TARGET, generateSource, WHY } from "../curation/fixtures.mjs";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import { createManualPage } from "../web/pages.mjs";
import { createPiSandbox, startMockServer } from "../web/service.mjs";
import { openTerminal, WIDTHS } from "./support.mjs";

const TEST_LOG = `running 301 tests
test applies_coupon ... FAILED
${Array.from({ length: 300 }, (_, index) => `test keeps_price_${index} ... ok`).join("\n")}

failures:

---- applies_coupon stdout ----

thread 'applies_coupon' panicked at src/lib.rs:7:5:
assertion \`left == right\` failed
  left: 90
 right: 85
note: run with \`RUST_BACKTRACE=1\` environment variable to display a backtrace


failures:
    applies_coupon

test result: FAILED. 300 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s

error: test failed, to rerun pass \`--lib\`
`;

test("ctrl+o reaches an error past the rendered part of a log, and a one-line fetch is visible", async (t) => {
  const site = await startMockServer(t, { "/": { json: [{ id: 1 }] } });
  const script = [
    scriptToolCall("web_fetch", { url: site.url }),
    { text: "first answer" },
    scriptToolCall("bash", { command: "cat log; false", intent: WHY }),
    { text: "second answer" },
  ];
  const options = {
    script,
    files: { "work/log": buildLog(30_000, 29_000) },
    env: { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1" },
  };
  const terminal = await openTerminal(t, await createPiSandbox(undefined, site, options), { rows: 150 });
  terminal.submit("go");
  assert.match(await terminal.waitFor(/first answer/), /\[\{"id":1\}\]\s+ctrl\+o for all/);
  terminal.submit("go on");
  await terminal.waitFor(/second answer/);
  terminal.press("C-o");
  await terminal.waitFor(/▌ src\/parse.c:88:5: error/);
});

for (const columns of WIDTHS) {
  test(`a collapsed call shows the failed assertion or the requested function at ${columns} columns`, async (t) => {
    const script = [
      scriptToolCall("bash", { command: "sh check", intent: "which test fails, and why" }),
      scriptToolCall("read", { path: "app.py", intent: FIND_TARGET }),
      { text: "the answer" },
    ];
    const files = { "work/log": TEST_LOG, "work/check": "cat log; exit 101", "work/app.py": generateSource() };
    const terminal = await openTerminal(t, await createSandbox(undefined, { script, files }), { columns });
    terminal.submit("go");
    await terminal.assertScreen(/\$ sh check/, /the answer/);
  });

  test(`a failed edit shows its error once, at ${columns} columns`, async (t) => {
    const edits = [{ oldText: "def compute_backof(attempt):", newText: "def wait(attempt):" }];
    const script = [
      scriptToolCall("read", { path: "app.py", intent: FIND_TARGET }),
      scriptToolCall("edit", { path: "app.py", edits }),
      scriptToolCall("write", { path: "app.py", content: "pass" }),
      { text: "the answer" },
    ];
    const box = await createSandbox(undefined, { script, files: { "work/app.py": generateSource() } });
    const terminal = await openTerminal(t, box, { columns });
    terminal.submit("go");
    const screen = await terminal.waitFor(/the answer/);
    assert.equal(screen.match(/Could not find the exact text/g).length, 1);
    await terminal.assertScreen(/write app/, /the answer/);
  });

  test(`a fetch shows its best lines, and dims the omitted ones, at ${columns} columns`, async (t) => {
    const body = createManualPage(120).replace("</main>", "</main><footer><p>Support hotline: 555 0100</footer>");
    const site = await startMockServer(t, { "/": { body } });
    const script = [
      scriptToolCall("web_fetch", { url: site.url, intent: "retry timeout" }),
      scriptToolCall("web_fetch", { url: site.url, intent: "support hotline" }),
      { text: "the answer" },
    ];
    const box = await createPiSandbox(undefined, site, { script, env: { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1" } });
    const terminal = await openTerminal(t, box, { columns, rows: 2000 });
    terminal.submit("go");
    await terminal.assertScreen(/web_fetch/, /the answer/);
    terminal.press("C-o");
    await terminal.waitFor(/^ {3}## Section 50$[\s\S]*^ ▌ The retry timeout is 45(.*\n ▌ )?.*limits\)/m);
    await terminal.waitFor(/Outside the main content[\s\S]*555 0100\s+\d+ \/ \d+ lines shown to the model · o\d+$/m);
  });
}
