// Generated documents for fetch tests.
import { constants, deflateRawSync } from "node:zlib";

const FILLER = "The service reads this section when it starts, and each change to it takes effect after a restart.";

/** Creates a manual that mentions timeouts only in its middle section. */
export function createManualPage(sectionCount = 200) {
  const renderSection = (index) =>
    index === sectionCount / 2
      ? '<h2>Retry timeouts</h2><p>The retry timeout is 45 seconds; see <a href="../limits">the limits</a>.</p>'
      : `<h2>Section ${index}</h2><p>Option ${index} is described here. ${FILLER} ${FILLER}</p>`;
  const body = Array.from({ length: sectionCount }, (_, index) => renderSection(index)).join("\n");
  return `<!doctype html><html><head><title>Manual</title></head><body><nav><a href="/">Home</a></nav>
    <main><article><h1>Manual</h1>${body}</article></main></body></html>`;
}

/** Creates a news article with a site header and reader comments. */
export function createNewsPage() {
  const renderParagraphs = (word) =>
    Array.from({ length: 6 }, (_, index) => `<p>${word} ${index} says this. ${FILLER} ${FILLER}</p>`);
  return `<title>Harbour news</title><header><h1>The Daily</h1><nav><a href="/">Home</a></nav></header>
    <header><h1>The ferry stops in May</h1></header><article>${renderParagraphs("Report").join("")}</article>
    <div id="comments">${renderParagraphs("Reader").join("")}<p>The replacement bus leaves at nine.</p></div>`;
}

/** Creates a one-page PDF with the content stream `content`, whose encoding is `filter`. */
export function createPdf(content, filter = "") {
  const stream = Buffer.from(content).toString("latin1");
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    "<</Type/Pages/Kids[3 0 R]/Count 1>>",
    "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>/XObject<</Self 4 0 R>>>>>>",
    `<</Subtype/Form/Length ${stream.length}${filter}>>\nstream\n${stream}\nendstream`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
  ];
  let file = "%PDF-1.4\n";
  let xrefTable = "xref\n0 6\n0000000000 65535 f \n";
  for (const [index, object] of objects.entries()) {
    xrefTable += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  return Buffer.from(
    `${file}${xrefTable}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n${file.length}\n%%EOF\n`,
    "latin1",
  );
}

/** Creates a PDF of a few megabytes whose content stream decompresses to 4 GB of spaces. */
export function createPdfBomb() {
  const block = deflateRawSync(Buffer.alloc(4 << 20, " "), { finishFlush: constants.Z_FULL_FLUSH });
  return createPdf(Buffer.concat([Buffer.from([0x78, 0x9c]), ...Array(1024).fill(block)]), "/Filter/FlateDecode");
}

export const createTypedResponse = (type, body, headers) => ({ headers: { "content-type": type, ...headers }, body });

export const createRedirect = (location) => ({ status: 302, headers: { location } });
