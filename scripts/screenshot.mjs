// Writes the README's picture, docs/failing-test.svg: the real Pi in tmux, with a scripted model that runs `cargo test`.
import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import Anser from "anser";
import { ROOT } from "../tests/harness/run-pi.mjs";
import { startTerminal } from "../tests/harness/terminal.mjs";
import { createSandbox, scriptToolCall } from "../tests/harness/thresh.mjs";

const [COLUMN_COUNT, ROW_COUNT] = [80, 28];
const [CELL_WIDTH, CELL_HEIGHT, PADDING] = [8.4, 19, 12];
const [BACKGROUND, FOREGROUND] = ["#1b1d23", "#d8dee9"];

const SOURCE = `pub fn apply_coupon(price: u32, percent: u32) -> u32 {
    price - price * (percent / 10) / 10
}

#[test]
fn applies_coupon() {
    assert_eq!(apply_coupon(100, 15), 85);
}
${Array.from({ length: 400 }, (_, n) => `\n#[test]\nfn keeps_price_${n}() {\n    assert_eq!(apply_coupon(${n}, 0), ${n});\n}\n`).join("")}`;

/** @returns {Promise<string[]>} The rows from the prompt to the savings line, with color sequences. */
async function captureRows() {
  const box = await createSandbox(undefined, {
    script: [
      scriptToolCall("bash", { command: "cargo test", intent: "which test fails, and why" }),
      { text: "`applies_coupon` fails: a 15% coupon gives 90 instead of 85." },
    ],
    files: {
      "work/Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2024"\n',
      "work/src/lib.rs": SOURCE,
    },
    settings: { quietStartup: true, theme: "dark" },
    env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"), COLORTERM: "truecolor" },
  });
  const terminal = await startTerminal(box, [], { columns: COLUMN_COUNT, rows: ROW_COUNT });
  try {
    terminal.submit("Why does the test suite fail?");
    const rows = (await terminal.waitFor(/Thresh saved/)).split("\n");
    const findRow = (text) => rows.findIndex((row) => row.includes(text));
    const coloredRows = terminal.screen("-e", "-N").split("\n");
    return coloredRows.slice(findRow("Why does") - 1, findRow("Thresh saved") + 1);
  } finally {
    terminal.close();
    await box.close();
  }
}

/** @type {(columnIndex: number, count: number) => string[]} */
const measureCells = (columnIndex, count) =>
  [PADDING + columnIndex * CELL_WIDTH, count * CELL_WIDTH].map((n) => n.toFixed(1));

/** @param {string[]} rows */
function renderSvg(rows) {
  const [backgrounds, texts] = [[], []];
  let [rowIndex, columnIndex] = [0, 0];
  for (const { content, fg, bg, decorations } of Anser.ansiToJson(rows.join("\n"), { remove_empty: true })) {
    for (const [partIndex, text] of content.split("\n").entries()) {
      if (partIndex > 0) [rowIndex, columnIndex] = [rowIndex + 1, 0];
      const y = PADDING + rowIndex * CELL_HEIGHT;
      if (bg && text) {
        const [x, width] = measureCells(columnIndex, text.length);
        backgrounds.push(`<rect x="${x}" y="${y}" width="${width}" height="${CELL_HEIGHT}" fill="rgb(${bg})"/>`);
      }
      // SVG collapses white space, so each run of words is positioned separately.
      for (const { 0: words, index } of text.matchAll(/\S+(?: \S+)*/g)) {
        const [x, width] = measureCells(columnIndex + index, words.length);
        const style = `fill="${fg ? `rgb(${fg})` : FOREGROUND}"${decorations.includes("bold") ? ' font-weight="bold"' : ""}`;
        texts.push(`<text x="${x}" y="${y + 14}" textLength="${width}" ${style}>${Anser.escapeForHtml(words)}</text>`);
      }
      columnIndex += text.length;
    }
  }
  const size = `width="${COLUMN_COUNT * CELL_WIDTH + 2 * PADDING}" height="${rows.length * CELL_HEIGHT + 2 * PADDING}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" shape-rendering="crispEdges">`,
    `<rect ${size} fill="${BACKGROUND}"/>`,
    ...backgrounds,
    ...texts,
    "</svg>\n",
  ].join("\n");
}

writeFileSync(join(ROOT, "docs/failing-test.svg"), renderSvg(await captureRows()));
