// What `thresh fetch` keeps of a page: callouts, text outside the main content, icons, and hidden or scripted parts.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { createPdfBomb, createTypedResponse } from "./pages.mjs";
import { createCli, startMockServer } from "./service.mjs";

const FILLER = "The service reads this section when it starts, and each change to it takes effect after a restart.";
const renderSections = (start, end) =>
  Array.from(
    { length: end - start },
    (_, index) => `<section><h2>Option ${start + index}</h2><p>Option ${start + index}. ${FILLER} ${FILLER}</section>`,
  ).join("");

/** `inner` is in the middle of the main element, and `outer` follows it. */
function createPage({ head = "", inner = "", outer = "", sectionCount = 60 }) {
  const menu = Array.from({ length: 15 }, (_, index) => `<li><a href=/s${index}>Menu entry ${index}</a>`).join("");
  return `<!doctype html><title>Manual</title>${head}<nav><ul>${menu}</ul></nav><main><h1>Manual</h1>
    ${renderSections(0, sectionCount / 2)}${inner}${renderSections(sectionCount / 2, sectionCount)}</main>${outer}
    <footer><p>Copyright Example. All rights reserved.</footer>`;
}

async function createFetcher(t, routes) {
  const site = await startMockServer(t, routes);
  const runThresh = createCli(t, site, { env: { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1" } });
  const fetchPage = async (parts, intent) => {
    site.routes["/page"] = { body: createPage(parts) };
    const { stdout, stderr } = await runThresh("fetch", `${site.url}/page`, ...(intent ? ["--intent", intent] : []));
    assert.equal(stderr, "");
    return stdout;
  };
  return Object.assign(fetchPage, { runThresh, site });
}

const WARNING = "Nothing can be recovered afterwards.";
const CALLOUTS = [
  `<aside><strong>Caution:</strong> ${WARNING}</aside>`,
  `<aside class="starlight-aside starlight-aside--caution"><p>Careful<div><p>${WARNING}</div></aside>`,
  `<div role=alert>${WARNING}</div>`,
  `<div class="admonition warning"><p class=admonition-title>Warning<p>${WARNING}</div>`,
  `<div class="banner Alert_root"><p>${WARNING}</div>`,
  `<blockquote><p>Warning<p>${WARNING}</blockquote>`,
];

test("an excerpt keeps the callouts of its sections and no others", async (t) => {
  const fetchPage = await createFetcher(t);
  const details = Array.from({ length: 12 }, (_, index) => `<p>Detail ${index}. ${FILLER} ${FILLER}`).join("");
  for (const callout of CALLOUTS) {
    const inner = `<section><h2>Maintenance</h2><p>The purge command empties the queue.${details}</p>${callout}</section>`;
    assert.match(await fetchPage({ inner }, "purge command"), /empties the queue.*Nothing can be recovered/s, callout);
    // The selector keeps text that is unique in a repetitive page, so the other callouts repeat.
    const otherSections = renderSections(60, 90).replaceAll("</section>", `</p>${callout}</section>`);
    const moved = inner.replace(callout, "") + renderSections(90, 99) + otherSections;
    const excerpt = await fetchPage({ inner: moved }, "purge command");
    assert.match(excerpt, /empties the queue/, callout);
    assert.doesNotMatch(excerpt, /Nothing can be recovered|Menu entry/, callout);
  }
});

test("a notice below the prose is main content and applies to the whole page", async (t) => {
  const fetchPage = await createFetcher(t);
  const notice = "This API is deprecated. Use <a href=/v2>version 2</a>.";
  for (const outer of [`<div role=alert>${notice}</div>`, `<aside>${notice}</aside>`, `<p class=notice>${notice}`]) {
    assert.match(await fetchPage({ outer, sectionCount: 8 }), /This API is deprecated/, outer);
    assert.match(await fetchPage({ outer }, "Option 7"), /This API is deprecated/, outer);
  }
});

test("an intent finds text outside the main content", async (t) => {
  const fetchPage = await createFetcher(t);
  const links = "<ul><li><a href=/a.tgz>Linux</a><li><a href=/a.zip>Windows</a></ul>";
  for (const [parts, intent, expected] of [
    [{ outer: "<section><h2>Limits</h2><p>At most 40 calls a minute.</section>" }, "limits", /40 calls/],
    [
      { outer: "<aside class=sidebar><h3>Limits</h3><ul><li>40 calls</ul></aside>" },
      "What are the limits?",
      /40 calls/,
    ],
    [{ outer: "<footer><p>Support hotline: 555 0100</footer>" }, "support hotline number", /555 0100/],
    [{ outer: `<nav><h2>Downloads</h2>${links}</nav>` }, "downloads", /a\.tgz.*a\.zip/s],
    [{ inner: `<div class=related><h2>Downloads</h2>${links}</div>` }, "download links", /a\.tgz.*a\.zip/s],
    [{ inner: "<form><h2>Team plan</h2><label>$49 a month</label><button>Buy</button></form>" }, "price", /\$49/],
    [{ outer: "<form><span>Price: 49 EUR</span><button>Buy</button></form>" }, "price", /49 EUR/],
  ]) {
    for (const sectionCount of [4, 60]) {
      const output = await fetchPage({ ...parts, sectionCount }, intent);
      assert.match(output, expected);
      assert.doesNotMatch(output, /Menu entry 7/);
    }
  }
});

test("a term outside the main content is not reported as absent from the page", async (t) => {
  const fetchPage = await createFetcher(t);
  const output = await fetchPage({ outer: "<footer><p>Support hotline: 555 0100</footer>" }, "support hotline");
  assert.match(output, /does not occur in the main content.*555 0100/s);
});

test("a manual's section is kept whatever its id", async (t) => {
  const fetchPage = await createFetcher(t);
  for (const id of ["footer", "sidebar", "cookies", "navigation"]) {
    const inner = `<section id=${id} class=level2><h2>The ${id}</h2><p>Set <code>show_${id}</code> to false.</section>`;
    assert.match(await fetchPage({ inner, sectionCount: 8 }), new RegExp(`## The ${id}\n\nSet \`show_${id}\``));
  }
});

test("an icon's accessible name is its text", async (t) => {
  const fetchPage = await createFetcher(t);
  const icons = [
    "<svg aria-label=Yes></svg>",
    "<svg><title>Yes</title><path/></svg>",
    "<i class='fa fa-check' title=Yes></i>",
    "<span role=img aria-label=Yes></span>",
    "<span title=Yes><svg aria-hidden=true></svg></span>",
    "<svg aria-hidden=true></svg><span class=sr-only>Yes</span>",
    "<span class=material-icons aria-label=Yes>done</span>",
    "<img alt=Yes src='data:image/gif;base64,R0'>",
    "<svg aria-labelledby=label><title id=label>Yes</title></svg>",
  ];
  const rows = icons.map((icon, index) => `<tr><td>Row ${index}<td>${icon}`).join("");
  const inner = `<table><tr><th>Feature<th>Linux${rows}<tr><td>Unnamed<td><i class="bi bi-check"></i></table>
    <p>Runs on Windows: <svg role=img aria-label=No></svg>`;
  const output = await fetchPage({ inner, sectionCount: 4 });
  for (const [index, icon] of icons.entries()) assert.ok(output.includes(`| Row ${index} | Yes |`), icon);
  assert.match(output, /\| Unnamed \| ✓ \|.*Runs on Windows: No/s);
});

test("hidden text is omitted, and marked in the whole page", async (t) => {
  const fetchPage = await createFetcher(t, { "/site.css": createTypedResponse("text/css", ".old{display:none}") });
  const old = "The quota is 10 requests.";
  for (const [head, hidden] of [
    ["", `<p style="DISPLAY: none">${old}</p>`],
    ["", `<div hidden><pre>${old}</pre></div>`],
    ["", `<details open><summary>More</summary><p hidden>${old}</p></details>`],
    ["", `<p>Now: <del hidden><b>${old}</b></del></p>`],
    ["<style>/* a */ .a, main .old { color: red; display: none }</style>", `<div class=old><p>${old}</div>`],
    ["<style>@media screen{#old{visibility:hidden}}</style>", `<p id=old>${old}</p>`],
    ["<style>[data-v]{display:none} [data-v='2']{display:block}</style>", `<p data-v=1>${old}</p>`],
    ["<link rel=stylesheet href=/site.css>", `<p class=old>${old}</p>`],
  ]) {
    const inner = `<h2>Quota</h2>${hidden}<p data-v=2>The quota is 99 requests.</p>`;
    for (const intent of ["quota of requests", ""]) {
      const output = await fetchPage({ head, inner, sectionCount: 8 }, intent);
      assert.match(output, /99 requests/, hidden);
      assert.doesNotMatch(output, /10 requests/, hidden);
    }
  }
  const id = (await fetchPage({ inner: `<p hidden>${old}</p>` })).match(/Whole page.*id=(\w+)/)[1];
  assert.match((await fetchPage.runThresh("expand", id)).stdout, /^\(hidden on the page\) The quota is 10/m);
});

test("text that a reader can open or that a desktop screen shows is kept", async (t) => {
  const fetchPage = await createFetcher(t);
  const text = "Install it with the yarn command.";
  for (const [css, inner] of [
    ["", `<div role=tabpanel hidden><p>${text}</div>`],
    ["", `<details><summary>Yarn</summary><p>${text}</details>`],
    ["", `<button aria-controls=b>Yarn</button><hr><div id=b hidden><p>${text}</div>`],
    ["", `<div class="hidden md:block"><p>${text}</div>`],
    [".pane{display:none}", `<div class=tabs><div class=pane><p>${text}</div></div>`],
    [".b{display:none} input:checked + .b{display:block}", `<input type=radio><div class=b><p>${text}</div>`],
    ["@media print{.b{display:none}} @media (max-width:600px){.b{display:none}}", `<p class=b>${text}</p>`],
    [".b{display:none} @media (min-width:40em){.b{display:block}}", `<p class=b>${text}</p>`],
    ["main{visibility:hidden}", `<p>${text}</p>`],
  ]) {
    assert.match(await fetchPage({ head: `<style>${css}</style>`, inner, sectionCount: 8 }), /yarn command/, inner);
  }
});

test("a page that a script partly fills in says so", async (t) => {
  const fetchPage = await createFetcher(t);
  const head = "<script src=/app.js></script>";
  for (const inner of [
    "<h2>Prices</h2><p>Loading prices…</p>",
    "<section><h2>Prices</h2><div id=prices></div></section>",
    "<p>Version <span id=v></span>.</p><script>document.getElementById('v').textContent = 2</script>",
    "<table><thead><tr><th>Plan<th>Price<tbody></tbody></table>",
    "<div aria-busy=true></div>",
    "<noscript>Enable JavaScript to see the prices.</noscript>",
  ]) {
    assert.match(await fetchPage({ head, inner }, "Option 7"), /filled in by JavaScript/, inner);
  }
  assert.doesNotMatch(await fetchPage({ head, outer: "<div class=ad><div class=spinner></div></div>" }), /JavaScript/);
});

test("thresh page reads HTML and PDF within the limits of a fetch", async (t) => {
  const runThresh = createCli(t, await startMockServer(t), { web: { fetchSeconds: 1 } });
  const file = join(runThresh.home, "input");
  for (const content of [createPdfBomb(), "<p>Some words.".repeat(900_000)]) {
    writeFileSync(file, content);
    const { code, stderr } = await runThresh("page", file);
    assert.match(stderr, /than the limit of 1 (s|GB)/);
    assert.equal(code, 1);
  }
});
