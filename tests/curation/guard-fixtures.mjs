// Inputs and assertions of the write guard's tests.
import assert from "node:assert/strict";
import { generateSource as generateBaseSource } from "./fixtures.mjs";

export const REFUSED = /^Refused: you have not seen all of .*Use edit, or first read the rest/;
export const WRITTEN = /^Successfully wrote/;
export const NO_FOLDING = { thresh: { context: { enabled: false } } };

/** Python source whose distinctive lines occur under no other `tag`. */
export const generateSource = (tag, functionCount = 200) =>
  generateBaseSource(functionCount).replaceAll("load_", `load_${tag}_`).replaceAll("handle.read", `handle.${tag}_read`);

export const generateFiles = (...paths) =>
  Object.fromEntries(paths.map((path) => [`work/${path}`, generateSource(path.replace(/\W/g, "_"))]));

export const overwrite = (pi, path) => pi.use("write", { path, content: "pass\n" });

export const isExcerpt = (result) => /lines shown.*expand .*id=\w+\]$/.test(result);

export async function assertExcerpt(pendingResult) {
  const result = await pendingResult;
  assert.ok(isExcerpt(result), result.slice(-300));
  return result;
}
