// Plays recorded sessions against the real planner without Pi. README.md has the commands.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { PRICE, sum } from "../../bench/context/bill.mjs";
import { joinStrings, listDependencies, loadSession } from "../../bench/context/recording.mjs";
import { createPlannerSession, curateResult, toTextBlocks } from "./planner.mjs";

const SYSTEM_TOKENS = 1750;
const RECOVERY_MARGIN_LINES = 30;
/** These three must agree with the engine's `REUSE_HORIZON_REQUESTS` and `keepTurns`. */
const HORIZON_REQUESTS = 15;
const MIN_AGE_TURNS = 3;
const MAX_AGE_TURNS = 120;
const SAMPLE_INTERVAL_REQUESTS = 3;

const getBlockText = (block) => block.text ?? block.thinking ?? joinStrings(block.arguments);
const getCallText = (call) => `${call.delivered}\n${joinStrings(call.args)}`;

function createMessage({ id, message }, content = message.content) {
  const text = content.map(getBlockText).join("\n");
  return { id, message, content, text, tokens: 10 + text.length / 4 };
}

/** Yields each reply with its index and, if it starts a run, the user's prompt. */
function* iterateTurns({ prompts, replies }) {
  const remainingPrompts = prompts.values();
  for (const [index, reply] of replies.entries())
    yield { index, reply, prompt: replies[index - 1]?.calls.length ? undefined : remainingPrompts.next().value };
}

/** Returns the bill and the number of edits and quotes that miss folded text. */
async function simulateSession(session, modelId) {
  const planner = createPlannerSession(modelId);
  const messages = new Map();
  const pastCalls = [];
  let [bill, missCount, previous] = [0, 0, []];

  function applyBatch({ edits, attemptedRecord, committedRecord }) {
    const joinText = (id) =>
      messages
        .get(id)
        .content.map((block) => block.text ?? "")
        .join("");
    const contents = edits.map(({ target, firstBlockText, parts }) => [
      ...toTextBlocks(firstBlockText),
      ...parts.flatMap(
        (part) => messages.get(target).content[part] ?? toTextBlocks(part.entries.map(joinText).join("\n\n")),
      ),
    ]);
    planner.appendEntry({ type: "custom", customType: "thresh-cut", data: attemptedRecord });
    for (const [index, { target }] of edits.entries()) {
      const content = contents[index];
      planner.appendEntry({ type: "context_edit", targetId: target, replacement: content.length ? { content } : null });
      if (content.length) messages.set(target, createMessage(messages.get(target), content));
      else messages.delete(target);
    }
    planner.appendEntry({ type: "custom", customType: "thresh-cut", data: committedRecord });
  }

  async function billRequest() {
    const batch = await planner.planBatch();
    if (batch) applyBatch(batch);
    const current = [...messages.values()];
    const firstChange = current.findIndex((message, index) => message !== previous[index]);
    bill += PRICE.cacheRead * SYSTEM_TOKENS;
    bill += sum(
      current.map(({ tokens }, index) => tokens * (index < firstChange ? PRICE.cacheRead : PRICE.cacheWrite)),
    );
    previous = current;
  }

  function playTurn(reply) {
    const added = planner.appendTurn(reply).map((entry) => createMessage(entry));
    for (const message of added) messages.set(message.id, message);
    bill += PRICE.output * added[0].tokens;
    pastCalls.push(...reply.calls);
  }

  /** Returns a read of the lines around the first hidden string of `dependency`, if there is one. */
  function findRecoveryCall({ path = "quoted", strings }, index) {
    for (const string of strings.filter((string) => !previous.some(({ text }) => text.includes(string)))) {
      const source = pastCalls.findLast((call) => getCallText(call).includes(string));
      if (!source) continue;
      const lines = getCallText(source).split("\n");
      const start = Math.max(0, lines.findIndex((line) => line.includes(string)) - RECOVERY_MARGIN_LINES);
      const delivered = lines.slice(start, start + 2 * RECOVERY_MARGIN_LINES + strings.length).join("\n");
      return { id: `recovery_${index}`, tool: "read", args: { path, offset: start + 1 }, delivered };
    }
    return [];
  }

  for (const { reply, prompt } of iterateTurns(session)) {
    const entry = prompt !== undefined && planner.appendPrompt(prompt);
    if (entry) messages.set(entry.id, createMessage(entry));
    await billRequest();
    const calls = listDependencies(reply).flatMap(findRecoveryCall);
    if (calls.length) {
      missCount += calls.length;
      playTurn({ calls });
      await billRequest();
    }
    playTurn(reply);
  }
  planner.close();
  return { bill, missCount };
}

/** Returns each call's later uses. A use belongs to the newest calls that hold its lines, or to the overwritten read. */
function listUses({ replies }) {
  const uses = new Map();
  for (const [index, reply] of replies.entries()) {
    const pastCalls = [...uses.keys()];
    const groups = listDependencies(reply).map(({ strings }) =>
      strings.map((string) => pastCalls.findLast((call) => getCallText(call).includes(string))),
    );
    for (const { args } of reply.calls.filter((call) => call.tool === "write" && !call.is_error)) {
      const isSnapshot = (call) =>
        call.tool !== "edit" && call.args.path === args.path && !call.args.offset && !call.args.limit;
      groups.push([pastCalls.findLast(isSnapshot)]);
    }
    for (const sources of groups.map((group) => new Set(group.filter(Boolean))))
      for (const source of sources) uses.get(source).push({ index, weight: sources.size ** -0.5 });
    for (const call of reply.calls) uses.set(call, []);
  }
  return uses;
}

/** Returns one row of features, with the discounted count of later uses, for each old call at sampled requests. */
async function listTrainingRows(session) {
  const planner = createPlannerSession("main");
  const uses = listUses(session);
  const rows = [];
  for (const { index, reply, prompt } of iterateTurns(session)) {
    if (prompt !== undefined) planner.appendPrompt(prompt);
    if (index % SAMPLE_INTERVAL_REQUESTS === 0) {
      const features = await planner.listFeatures();
      const discount = (use) => (use.index < index ? 0 : use.weight * Math.exp((index - use.index) / HORIZON_REQUESTS));
      const oldReplies = session.replies.slice(Math.max(0, index - MAX_AGE_TURNS), Math.max(0, index - MIN_AGE_TURNS));
      for (const call of oldReplies.flatMap(({ calls }) => calls))
        rows.push({ source: session.source, useCount: sum(uses.get(call).map(discount)), features: features[call.id] });
    }
    planner.appendTurn(reply);
  }
  planner.close();
  return rows;
}

const string = { type: "string" };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { model: string, rows: string, cache: string },
});
const delivered = values.cache && existsSync(values.cache) ? JSON.parse(readFileSync(values.cache, "utf8")) : {};
const sessions = positionals.map(loadSession);
for (const { name, replies } of sessions) {
  delivered[name] ??= {};
  for (const [index, { calls }] of replies.entries())
    for (const [position, call] of calls.entries()) {
      call.id = `call_${index}_${position}`;
      call.delivered = delivered[name][call.id] ??= curateResult(call);
    }
}
if (values.cache) writeFileSync(values.cache, JSON.stringify(delivered));

if (values.rows) writeFileSync(values.rows, JSON.stringify((await Array.fromAsync(sessions, listTrainingRows)).flat()));
else {
  const runs = await Array.fromAsync(sessions, (session) => simulateSession(session, values.model ?? "main"));
  const bySource = Object.groupBy(runs, (_, index) => sessions[index].source);
  for (const [source, group] of Object.entries({ ...bySource, all: runs })) {
    const [bill, missCount] = ["bill", "missCount"].map((key) => Math.round(sum(group.map((run) => run[key]))));
    console.log(`${source}: bill ${bill} tokens, ${missCount} misses`);
  }
}
