// Serves bench/pages.py: a line of JSON with a page and its URL in, a line with pi-web-access's Markdown and seconds out.
//
// It calls the package's own `extractContent`, as `fetch_content` does. Only `fetch` is replaced, by one that answers
// with the saved page, so no socket is opened.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PI_CLI } from "../../tests/harness/run-pi.mjs";
import { createScratchDirectory } from "../common.mjs";
import { PEER_SETTINGS, peerFolder } from "../web/peer.mjs";

// The page's own address would be looked up, and one on GitHub or YouTube would be fetched by other means.
const ASKED_FOR = "http://127.0.0.1/page";

process.env.PI_CODING_AGENT_DIR = createScratchDirectory();
writeFileSync(join(process.env.PI_CODING_AGENT_DIR, "web-search.json"), PEER_SETTINGS);
// Only the package's TypeScript exports the function, and Pi's loader reads that.
const jiti = createRequire(PI_CLI)("jiti").createJiti(import.meta.url);
const { extractContent } = await jiti.import(join(peerFolder, "extract.ts"));

for await (const line of createInterface({ input: process.stdin })) {
  const { base64, url } = JSON.parse(line);
  const response = new Response(Buffer.from(base64, "base64"), { headers: { "content-type": "text/html" } });
  globalThis.fetch = async () => Object.defineProperty(response, "url", { value: url });
  const start = performance.now();
  const { content, error } = await extractContent(ASKED_FOR);
  const seconds = (performance.now() - start) / 1000;
  if (!response.bodyUsed) throw new Error(`pi-web-access did not read ${url}: ${error}`);
  console.log(JSON.stringify([content, seconds]));
}
