// Savings are counted against our copy of Pi's truncation, so that copy must agree with the real one.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { truncateHead, truncateTail } from "@earendil-works/pi-coding-agent";
import { THRESH_BIN } from "../harness/thresh.mjs";

const generateRows = (count, filler) => Array.from({ length: count }, (_, row) => `${row}${filler}\n`).join("");

const TEXTS = {
  "2,000 lines": generateRows(2000, ""),
  "2,001 lines": generateRows(2001, ""),
  "no final line feed": generateRows(2500, "\r").trimEnd(),
  "wide characters over 50 KB": generateRows(900, "é缓".repeat(20)),
  "a huge last line": `first\n${"缓".repeat(30_000)}`,
  "a huge line before blank ones": `first\n${"é".repeat(40_000)}\n\n \n`,
};

for (const [name, input] of Object.entries(TEXTS)) {
  test(`a text that is left whole is cut where Pi cuts it: ${name}`, (t) => {
    const directory = mkdtempSync(join(tmpdir(), "thresh-stock-"));
    t.after(() => rmSync(directory, { recursive: true }));
    const env = { ...process.env, PI_CODING_AGENT_DIR: directory };
    for (const [option, truncate] of [
      ["--path", truncateHead],
      ["--command", truncateTail],
    ]) {
      const shown = execFileSync(THRESH_BIN, ["curate", "--intent", "", option, "a"], { input, env, encoding: "utf8" });
      const { content, truncated } = truncate(input);
      assert.equal(truncated ? shown.replace(/\n\[.*id=.*\]\n$/, "") : shown, content);
    }
  });
}
