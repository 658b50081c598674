// Reports the recall of `thresh fetch --intent` on the sites that `build` wrote. A question counts if the output
// contains all of its answers.
// Usage: node eval/pages/score.mjs SITE_DIRECTORY
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createTypedResponse } from "../../tests/web/pages.mjs";
import { createCli, startMockServer } from "../../tests/web/service.mjs";

const siteDirectory = process.argv[2];
if (!siteDirectory) throw new Error("usage: node eval/pages/score.mjs SITE_DIRECTORY");

/** @type {{ page: string, intent: string, answers: string[] }[]} */
const questions = readFileSync(join(import.meta.dirname, "questions.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** @param {string} path */
function readResponse(path) {
  const file = join(siteDirectory, path);
  if (!existsSync(file)) return { status: 404 };
  return createTypedResponse(path.endsWith(".css") ? "text/css" : "text/html", readFileSync(file));
}

/** @type {(() => unknown)[]} */
const cleanups = [];
const scope = { after: cleanups.push.bind(cleanups) };
const server = await startMockServer(scope, new Proxy({}, { get: (_, path) => readResponse(String(path)) }));
const runThresh = createCli(scope, server, { env: { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1" } });

console.log("| Page | Questions | Answered | Mean bytes returned | Bytes of main content |");
console.log("| --- | ---: | ---: | ---: | ---: |");
for (const [page, group] of Map.groupBy(questions, (question) => question.page)) {
  const url = `${server.url}/${page}`;
  let [answeredCount, byteCount] = [0, 0];
  for (const { intent, answers } of group) {
    const { stdout } = await runThresh("fetch", url, "--intent", intent);
    const missing = answers.filter((answer) => !stdout.includes(answer));
    if (missing.length > 0) console.error(`${page}: "${intent}" lacks ${JSON.stringify(missing)}`);
    else answeredCount += 1;
    byteCount += Buffer.byteLength(stdout);
  }
  const mainBytes = Buffer.byteLength((await runThresh("page", join(siteDirectory, page), "--url", url)).stdout);
  console.log(
    `| ${page} | ${group.length} | ${answeredCount} | ${Math.round(byteCount / group.length)} | ${mainBytes} |`,
  );
}
for (const cleanup of cleanups) await cleanup();
