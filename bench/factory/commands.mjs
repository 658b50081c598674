// Each command and each step between phases, on a usual project and on one ten times its size.
import { spawnSync } from "node:child_process";
import { commitAll, scriptApproval, sendCommand, waitForNotification } from "../../tests/factory/support.mjs";
import { readClock } from "../../tests/harness/fake-model.mjs";
import { createSandbox, THRESH_BIN, waitUntil } from "../../tests/harness/thresh.mjs";
import { gap, many, samples, sideBySide, table, timeOnce } from "../common.mjs";

const ROUNDS = 5;
const lines = (count, text) => many(count, (at) => `${text} ${at}\n`).join("");

async function measure(scale) {
  const times = samples();
  const text = lines(20 * scale, "A sentence of the plan, number");
  const files = {};
  for (let n = 0; n < 500 * scale; n++) files[`work/src/${n % 50}/${n}.js`] = lines(60, `// file ${n}, line`);
  for (let n = 0; n < 10 * scale; n++) files[`home/.config/opencode/agents/a${n}.md`] = `---\nmode: all\n---\n${text}`;
  const settings = { compaction: { enabled: false }, thresh: { factory: { approvePlan: true, check: "true" } } };
  const script = [scriptApproval(text, { times: "always" })];
  const box = await createSandbox(null, { files, settings, script, timeoutMs: 600_000 });
  commitAll(box);
  const pi = box.rpc();
  const timed = async (what, work) => times.add(what, await timeOnce(work));
  /** Times `message` to the first request that it causes, and returns all that it causes. */
  const toRequest = async (message, finished) => {
    const [first, from, startedAt] = [box.requests.length, pi.events.length, readClock()];
    await pi.send({ type: "prompt", message });
    await finished(from);
    times.add(`\`${message.split(" A sentence")[0]}\` to its request`, box.requests[first].at - startedAt);
    return box.requests.slice(first);
  };
  const reported = (from) => waitForNotification(pi, /^Feature Factory/, from);
  for (let round = 0; round < ROUNDS; round++) {
    await pi.send({ type: "new_session" });
    await toRequest(`/feature-factory ${text}`, reported);
    await timed("`/feature-factory status`", () => sendCommand(pi, "/feature-factory status"));
    await toRequest(`/ff-follow-up ${text}`, reported);
    for (let n = 0; n < 10 * scale; n++) box.write(`work/src/${n % 50}/${n}.js`, lines(60, `// round ${round}, line`));
    const [building, review, documenting] = await toRequest("/feature-factory resume", reported);
    times.add("A phase's end to a review, with check and diff", gap(building, review));
    times.add("A phase's end to any other phase", gap(review, documenting));
    await toRequest(`/architect ${text}`, (from) => pi.waitFor((event) => event.type === "agent_settled", from));
    await waitUntil(async () => (await pi.send({ type: "get_state" })).data.thinkingLevel === "medium");
    await sendCommand(pi, "/feature-factory Another");
    await timed("`/feature-factory stop`", () => sendCommand(pi, "/feature-factory stop"));
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const args of [["-y"], ["-y", "--from"]]) {
      await timed(`\`thresh deploy ${args.join(" ")}\``, () =>
        spawnSync(THRESH_BIN, ["deploy", ...args], { env: box.env }),
      );
    }
  }
  await box.close();
  return times.medians();
}

export async function commands() {
  const rows = sideBySide(await measure(1), await measure(10));
  const head = ["Step", "500 files, 10 changed", "5,000 files, 100 changed"];
  table(`Milliseconds in the real Pi, medians of ${ROUNDS}; texts and agent files grow tenfold too`, head, rows);
}
