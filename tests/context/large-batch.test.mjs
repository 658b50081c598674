import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { sessionLog } from "../../bench/context/sessions.mjs";
import {
  ANTHROPIC,
  assertAccepted,
  createStrictSandbox,
  findPrefixChanges,
  generateSources,
  scriptRead,
  serializeMessages,
} from "./support.mjs";

test("a large batch applies at once and is stored over several turns", async (t) => {
  const script = [scriptRead(0, { times: 3 }), { text: "done" }];
  const box = await createStrictSandbox(t, { script, files: generateSources(1, 2) });
  const path = "agent/sessions/long/session.jsonl";
  box.write(path, sessionLog({ id: "long", cwd: box.cwd, messages: 600 }));
  await box.print([...ANTHROPIC, "--session", join(box.root, path), "go"]);

  assertAccepted(box);
  assert.ok(serializeMessages(box.requests[0]).match(/output line 0 /g).length < 30);
  assert.deepEqual(findPrefixChanges(box.requests), []);
  const storedEntries = box.readSessionEntries().filter((entry) => entry.type !== "message");
  const sequence = storedEntries.map((entry) => (entry.type === "context_edit" ? "e" : (entry.data?.state ?? "")));
  assert.match(sequence.join(""), /^(triede{200}){2}triede{1,200}kept$/);
});
