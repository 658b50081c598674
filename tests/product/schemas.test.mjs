// The keys of every stored format. After adding an optional key, run this file with --test-update-snapshots.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { describeFormats, readTree, writeAllFormats } from "./stored-formats.mjs";

test("stored formats", async (t) => {
  const schemas = describeFormats(await writeAllFormats(t));
  for (const [name, schema] of Object.entries(schemas)) await t.test(name, (t) => t.assert.snapshot(schema));

  await t.test("every key and enum value that the release wrote is still written", () => {
    const released = describeFormats(readTree(join(import.meta.dirname, "version-1-f9bdd01")));
    // Whether a nullable value is null depends on the scenario, so only its key is required.
    const isWritten = (name, line) => schemas[name]?.some((current) => current.startsWith(line.replace(/: null$/, "")));
    const missing = Object.entries(released).flatMap(([name, schema]) =>
      schema.filter((line) => !isWritten(name, line)).map((line) => `${name} ${line}`),
    );
    assert.deepEqual(missing, []);
  });
});
