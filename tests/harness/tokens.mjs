// Counts what Thresh adds to the first request.
import { Tiktoken } from "js-tiktoken/lite";
import o200k from "js-tiktoken/ranks/o200k_base";
import { createSandbox } from "./thresh.mjs";

export async function measureAddedTokens(t) {
  const box = await createSandbox(t, { script: [{ text: "ok", times: "always" }] });
  await box.print(["hello"]);
  await box.print(["--no-extensions", "hello"]);
  const encoder = new Tiktoken(o200k);
  const extractText = ({ content }) =>
    typeof content === "string" ? content : content.map((block) => block.text).join("");
  const countTokens = ({ body }) =>
    encoder.encode([JSON.stringify(body.tools), ...body.messages.map(extractText)].join("\n")).length;
  const [thresh, stock] = box.requests.map(countTokens);
  return { stock, added: thresh - stock, tools: box.requests[0].body.tools.map((tool) => tool.function.name), box };
}
