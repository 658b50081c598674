import { test } from "node:test";
import { scriptAnchor } from "../context/support.mjs";
import { commitAll, scriptApproval } from "../factory/support.mjs";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import { scriptChildReply, scriptDelegation } from "../subagents/support.mjs";
import { createPiSandbox, startMockServer } from "../web/service.mjs";
import { openTerminal, WIDTHS } from "./support.mjs";

/** The default usage depends on the length of the sandbox's paths. */
const fixUsage = (script) => script.map((step) => ({ ...step, usage: { input: 1000, output: 20 } }));
const scriptWrite = (path, content) => scriptToolCall("write", { path, content });

for (const columns of WIDTHS) {
  test(`a workflow whose check fails once, at ${columns} columns`, async (t) => {
    const script = fixUsage([
      scriptApproval("Acceptance criteria:\n1. sum(1, 2) is 3."),
      scriptApproval("Built."),
      scriptWrite("sum.sh", "echo $(($1 + $2))"),
      scriptApproval("Fixed."),
      scriptApproval("No findings."),
      scriptApproval("Documented."),
      scriptApproval("Criterion 1: met, the check prints 3."),
    ]);
    const settings = { thresh: { factory: { check: "sh check.sh" } } };
    const files = { "work/sum.sh": "echo 0", "work/check.sh": "test $(sh sum.sh 1 2) = 3" };
    const box = await createSandbox(undefined, { script, files, settings });
    commitAll(box);
    const terminal = await openTerminal(t, box, { columns, rows: 100 });
    terminal.submit("/feature-factory Make sum add");
    await terminal.assertScreen(/Feature Factory: planning/, /Cost: /);
  });

  test(`a foreground and a background subagent, at ${columns} columns`, async (t) => {
    const script = fixUsage([
      scriptChildReply("Task: Find", { text: "Coupons are validated in `validate_coupon`, src/cart.py:41." }),
      scriptChildReply("Task: Round", scriptWrite("cart.py", "rounded")),
      scriptChildReply("cart.py", { text: "Totals are now rounded to cents." }),
      scriptDelegation({ agent: "scout", task: "Find where coupons are validated" }, "For this"),
      scriptDelegation({ agent: "worker", task: "Round the totals", background: true, worktree: true }, "round them"),
      { text: "Noted.", times: "always" },
    ]);
    const box = await createSandbox(undefined, { script, files: { "work/cart.py": "exact" } });
    commitAll(box);
    const terminal = await openTerminal(t, box, { columns });
    terminal.submit("/scout where are coupons validated?");
    await terminal.assertScreen(/\/scout where/, /Noted/);
    terminal.submit("round them");
    await terminal.assertScreen(/Background subagent/, /subagents apply/);
    terminal.submit("/subagents");
    await terminal.waitFor(/esc back/);
    terminal.press("Down");
    await terminal.assertScreen(/^Subagents/, /x discard/);
  });

  test(`a pivot, and a report with long lines, at ${columns} columns`, async (t) => {
    const site = await startMockServer(t);
    const script = [
      scriptAnchor("survey"),
      scriptToolCall("context", { action: "pivot", target: "survey", carryover: "The cache is not the cause." }),
      { text: "Trying another way." },
    ];
    const terminal = await openTerminal(t, await createPiSandbox(undefined, site, { script }), { columns });
    terminal.submit("go");
    await terminal.assertScreen(/Pivoted/, /another way/);
    await terminal.waitFor(/^anchor:survey/m);
    terminal.submit("/thresh ");
    await terminal.assertScreen(/Features on/, /No problems found/);
  });
}
