// Replays a recorded session through the real Pi, prices it, and counts the text that was hidden and then used.
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { createSandbox } from "../../tests/harness/thresh.mjs";
import { addTo, countTokens, createBiller, flattenRequest, PRICE, sum, TOOL_BLOCK_OVERHEAD_TOKENS } from "./bill.mjs";
import { joinStrings, listDependencies } from "./recording.mjs";
import { createRecoveryCall, HELPER_EXTENSION, SHELL_STUB, stageCalls } from "./staging.mjs";

const SUMMARY_TEXT = "summary ".repeat(2000);

function streamReply(response, content, usage, outputTokens) {
  const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  send("message_start", { message: { id: "reply", role: "assistant", content: [], usage } });
  for (const [index, { type, text, id, name, input }] of content.entries()) {
    const deltas = {
      text: [{ type: "text_delta", text }],
      thinking: [
        { type: "thinking_delta", thinking: text },
        { type: "signature_delta", signature: "signed" },
      ],
      tool_use: [{ type: "input_json_delta", partial_json: JSON.stringify(input) }],
    }[type];
    send("content_block_start", { index, content_block: { type, id, name, input: {} } });
    for (const delta of deltas) send("content_block_delta", { index, delta });
    send("content_block_stop", { index });
  }
  const stop_reason = content.at(-1).type === "tool_use" ? "tool_use" : "end_turn";
  send("message_delta", { delta: { stop_reason }, usage: { output_tokens: outputTokens } });
  send("message_stop", {});
  response.end();
}

// Plays `session` once. Without `baseline` it records which dependencies each request shows; with it, it counts misses.
export async function replaySession(session, options = {}) {
  const { extensions = [], baseline, recover, pauses, identifiers, margin = 30, model = "main", settings } = options;
  const run = { bill: {}, expirySurcharge: 0, requestCount: 0, inputTokens: 0, misses: [], visible: [], delivered: {} };
  const billRequest = createBiller(run);
  const sources = [];
  let [replyIndex, checkedIndex, pausedIndex, lastCalls, box, failure] = [0, -1, -1, []];

  function findMisses(blocks) {
    const isVisible = (string) => blocks.findLastIndex((block) => block.text.includes(string)) >= 0;
    if (!baseline) {
      const groups = listDependencies(session.replies[replyIndex], identifiers);
      run.visible[replyIndex] = groups.map((group) => ({ ...group, strings: group.strings.filter(isVisible) }));
      return [];
    }
    const reported = [];
    return baseline.visible[replyIndex].flatMap(({ kind, path, strings: expected }) => {
      if (kind === "identifier" && !identifiers) return [];
      const strings = expected.filter(
        (string) => !isVisible(string) && !reported.some((line) => kind !== "edit" && line.includes(string)),
      );
      const counts = sources.map(({ text }) => strings.filter((string) => text.includes(string)).length);
      if (!counts.some(Boolean)) return [];
      const source = sources[counts.lastIndexOf(Math.max(...counts))];
      reported.push(...strings);
      const isSourcePresent = blocks.some(({ id, text }) => id === source.id && text === run.delivered[id]);
      return { kind, cause: isSourcePresent ? "curation" : "folding", path, strings, source, replyIndex };
    });
  }

  // Returns the next recorded reply, or a recovery before it. A refused write is repeated after a read of the whole file.
  function chooseReply(blocks) {
    const isError = (id) => blocks.some((block) => block.id === id && block.isError);
    const refused = lastCalls.filter(
      (call) => ["write", "bash"].includes(call.tool) && call.is_error === false && isError(call.id),
    );
    const retries = lastCalls.flatMap((call) => call.retry ?? []);
    if (retries.length) return { calls: retries.map((call) => ({ ...call, isRetry: true })) };
    const firstRefusals = baseline ? refused.filter((call) => !call.isRetry) : [];
    run.misses.push(
      ...firstRefusals.map(({ tool, args }) => ({ kind: tool, cause: "guard", path: args.path, replyIndex })),
    );
    const guarded = firstRefusals.filter((call) => call.tool === "write");
    if (recover && guarded.length) {
      return {
        calls: guarded.map((retry) => ({
          tool: "read",
          args: { path: retry.args.path, offset: 1 },
          intent: "the whole file",
          retry,
        })),
      };
    }
    const misses = checkedIndex < replyIndex ? findMisses(blocks) : [];
    checkedIndex = replyIndex;
    run.misses.push(...misses.map((miss) => ({ ...miss, source: miss.source.id })));
    if (recover && misses.length) return { calls: misses.map((miss) => createRecoveryCall(box, miss, margin)) };
    return { ...session.replies[replyIndex], index: replyIndex++ };
  }

  function answerRequest(body, response) {
    const blocks = flattenRequest(body);
    const isSummary = !body.tools?.length;
    const isAfterPause = !isSummary && pausedIndex < replyIndex && session.replies[replyIndex].isAfterPause;
    if (isAfterPause) pausedIndex = replyIndex;
    const { inputTokens, cachedTokens } = billRequest(body, blocks, { isAfterPause, isSummary });
    const readTokens = pauses && isAfterPause ? 0 : cachedTokens;
    const usage = {
      input_tokens: 0,
      cache_read_input_tokens: readTokens,
      cache_creation_input_tokens: inputTokens - readTokens,
    };
    for (const { category, id, text } of blocks) if (category === "tool results") run.delivered[id] ??= text;
    const reply = isSummary ? { text: SUMMARY_TEXT, calls: [] } : chooseReply(blocks);
    const hasIntent = body.tools?.some((tool) => tool.name === "read" && tool.input_schema.properties.intent);
    const calls = reply.calls.map((call, index) => ({
      ...call,
      id: `call_${reply.index ?? `r${run.requestCount}`}_${index}`,
    }));
    const thinking = (reply.thinking ?? "") + " think".repeat(reply.hidden_thinking_tokens ?? 0);
    const content = [
      { type: "thinking", text: thinking },
      { type: "text", text: reply.text },
    ].filter(({ text }) => text);
    const output = {
      thinking: countTokens(thinking),
      [isSummary ? "compaction" : "prose"]: countTokens(reply.text ?? ""),
    };
    for (const call of calls) {
      const input = hasIntent && "intent" in call ? { ...call.args, intent: call.intent } : call.args;
      const argumentTokens = countTokens(JSON.stringify(call.args));
      addTo(output, "arguments", argumentTokens + TOOL_BLOCK_OVERHEAD_TOKENS);
      addTo(output, "intents", countTokens(JSON.stringify(input)) - argumentTokens);
      content.push({ type: "tool_use", id: call.id, name: call.tool, input });
      sources.push({ id: call.id, text: `${call.result ?? ""}\n${joinStrings(call.args)}` });
    }
    for (const [key, tokens] of Object.entries(output)) addTo(run.bill, `output: ${key}`, PRICE.output * tokens);
    if (!isSummary) {
      stageCalls(box, calls, Boolean(pauses && pausedIndex < replyIndex && session.replies[replyIndex]?.isAfterPause));
      lastCalls = calls;
      run.requestCount++;
      run.inputTokens += inputTokens;
    }
    streamReply(response, content, usage, sum(Object.values(output)));
  }

  const server = createServer((request, response) =>
    json(request)
      .then((body) => answerRequest(body, response))
      .catch((error) => {
        failure ??= error;
        response.writeHead(400).end();
      }),
  );
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const cost = {
    input: 10,
    output: 10 * PRICE.output,
    cacheRead: 10 * PRICE.cacheRead,
    cacheWrite: 10 * PRICE.cacheWrite,
  };
  const models = [{ id: model, reasoning: true, contextWindow: 200_000, maxTokens: 32_000, cost }];
  const replay = {
    api: "anthropic-messages",
    baseUrl: `http://127.0.0.1:${server.address().port}`,
    apiKey: "unused",
    models,
  };
  const files = {
    "agent/models.json": JSON.stringify({ providers: { replay } }),
    "recorded/helper.mjs": HELPER_EXTENSION,
    "recorded/shell": SHELL_STUB,
    "recorded/turn.json": "{}",
  };
  box = await createSandbox(null, { files, timeoutMs: 1_800_000 });
  try {
    const shellPath = join(box.root, "recorded/shell");
    chmodSync(shellPath, 0o755);
    const fixedSettings = {
      defaultProvider: "replay",
      defaultModel: model,
      retry: { enabled: false },
      cacheWarming: "off",
      shellPath,
    };
    box.write("agent/settings.json", JSON.stringify({ ...settings, ...fixedSettings }));
    const pi = box.rpc([join(box.root, "recorded/helper.mjs"), ...extensions].flatMap((path) => ["-e", resolve(path)]));
    for (const prompt of session.prompts) if (!failure) await pi.prompt(prompt);
    const { stderr } = await pi.close();
    if (failure) throw failure;
    if (replyIndex !== session.replies.length)
      throw new Error(`${session.name}: ${replyIndex} of ${session.replies.length} replies were requested. ${stderr}`);
    return { ...run, total: sum(Object.values(run.bill)) };
  } finally {
    server.close().closeAllConnections();
    await box.close();
  }
}
