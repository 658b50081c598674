import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../harness/run-pi.mjs";

test("each packed manifest names the publishing repository, as npm's provenance check requires", () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), "thresh-pack-test-"));
  const args = ["scripts/pack.mjs", "--for-registry", "--binary", "LICENSE", "--out", directory.path];
  const env = { ...process.env, GITHUB_SERVER_URL: "https://git.test", GITHUB_REPOSITORY: "owner/name" };
  const tarballs = execFileSync(process.execPath, args, { cwd: ROOT, env, encoding: "utf8" }).trim().split("\n");
  const manifests = tarballs.map((path) => JSON.parse(execFileSync("tar", ["-xzOf", path, "package/package.json"])));
  assert.deepEqual(
    manifests.map(({ repository }) => repository),
    Array(2).fill({ type: "git", url: "git+https://git.test/owner/name.git" }),
  );
});
