import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createSandbox, scriptToolCall, THRESH_BIN } from "../harness/thresh.mjs";
import { APPROVE_ALWAYS, commitAll, getLastUserText, listPromptRequests, runGit, scriptApproval } from "./support.mjs";

const scriptBuild = (command) => [
  scriptApproval(),
  scriptToolCall("bash", { command, intent: "build" }),
  APPROVE_ALWAYS,
];

test("a review's diff writes nothing into .git, and no secret or huge file is copied anywhere", async (t) => {
  const box = await createSandbox(t, {
    files: {
      "work/app.txt": "old\n",
      "work/tracked.env": "A=1\n",
      "work/gone.pem": "hunter0\n",
      "agent/thresh/snapshots-v1/stale.diff": "",
    },
    script: scriptBuild(
      `echo new > app.txt; echo B=hunter3 >> tracked.env; echo C=hunter4 > 'a [b].env'; rm gone.pem
       head -c 9000000 /dev/zero > data.bin`,
    ),
  });
  const store = join(box.agentDir, "thresh/snapshots-v1");
  utimesSync(join(store, "stale.diff"), 0, 0);
  commitAll(box);
  box.write("work/.env", "KEY=hunter1\n");
  box.write("work/notes/deploy", `-----BEGIN EC PRIVATE KEY-----\n${"hunter2".repeat(9)}\n`);
  box.write("work/notes/todo", "EARLIER\n");
  runGit(box, "init", "--quiet", "nested");
  const listGitFiles = () => readdirSync(join(box.cwd, ".git"), { recursive: true }).sort();
  const before = listGitFiles();
  assert.equal((await box.print(["/feature-factory Renew it"])).code, 0);

  const review = getLastUserText(listPromptRequests(box)[2]);
  assert.match(review, /-old\n\+new[\s\S]*\n```\na \[b\]\.env\ndata\.bin\ntracked\.env\n```/);
  assert.doesNotMatch(review.split("## The change")[1], /hunter|EARLIER/);
  assert.deepEqual(listGitFiles(), before);
  box.env.GIT_OBJECT_DIRECTORY = join(store, "objects");
  const copied = runGit(box, "cat-file", "--batch-all-objects", "--batch");
  assert.ok(copied.includes("EARLIER") && !copied.includes("hunter") && copied.length < 10_000);
  assert.equal(statSync(join(store, "objects")).mode & 0o077, 0);
  assert.equal(existsSync(join(store, "stale.diff")), false);
});

test("a change too large for a review's message can be expanded, also before the first commit", async (t) => {
  const box = await createSandbox(t, {
    script: scriptBuild("seq 50000 > big; echo tiny > small"),
  });
  runGit(box, "init", "--quiet");
  assert.equal((await box.print(["/feature-factory Add numbers"])).code, 0);
  const review = getLastUserText(listPromptRequests(box)[2]);
  assert.ok(review.includes("+tiny") && review.length < 10_000);
  const [, id] = /1 of 2 files are not shown.*id=([\w-]+)/.exec(review);
  assert.match(execFileSync(THRESH_BIN, ["expand", id, "--lines", "50006"], { env: box.env }).toString(), /\+50000/);
  assert.equal(runGit(box, "ls-files"), "");
});

test("a reviewer without expand is given the whole diff as a file", async (t) => {
  const box = await createSandbox(t, { script: scriptBuild("seq 50000 > big") });
  runGit(box, "init", "--quiet");
  await box.print(["--tools", "read,bash", "/feature-factory Add numbers"]);
  const [, path] = /The whole diff is in (.*)/.exec(getLastUserText(listPromptRequests(box)[2]));
  assert.match(readFileSync(path, "utf8"), /\+50000/);
});

const runShell = (box, script) =>
  execFileSync(
    "sh",
    [
      "-ec",
      `git() { command git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always "$@"; }\n${script}`,
    ],
    {
      cwd: box.cwd,
      env: box.env,
      encoding: "utf8",
      stdio: "pipe",
    },
  );
const CREATE_SUBMODULE = `git init -q ../library; echo old > ../library/lib.txt; echo UNCHANGED > ../library/other.txt
  git -C ../library add .; git -C ../library commit -qm Start; git submodule -q add ../library vendor; git commit -qm Add`;

async function getReviewedChange(box) {
  const run = await box.print(["/feature-factory Change it"]);
  assert.equal(run.code, 0, run.stdout + run.stderr);
  return getLastUserText(listPromptRequests(box)[2]).split("## The change")[1];
}

test("the diff includes submodules, nested repositories and files with index flags", async (t) => {
  const box = await createSandbox(t, {
    files: { "work/assumed.txt": "old\n", "work/skipped.txt": "old\n", "work/replaced": "old\n" },
    script: scriptBuild(`echo IN_SUBMODULE > vendor/lib.txt; echo ASSUMED > assumed.txt; echo SKIPPED > skipped.txt
      git init -q vendor/a/inner; echo NO_COMMIT > vendor/a/inner/new.txt; echo KEY=hunter1 > vendor/a/inner/.env
      rm replaced; mkdir replaced; echo IN_DIRECTORY > replaced/file; echo LATIN > "$(printf 'caf\\351')"
      git init -q committed; cd committed; echo COMMITTED > c.txt; git add .
      git -c user.name=t -c user.email=t@example.com commit -qm Start`),
  });
  commitAll(box);
  runShell(
    box,
    `${CREATE_SUBMODULE}; echo EARLIER > vendor/earlier.txt
    git update-index --assume-unchanged assumed.txt; git update-index --skip-worktree skipped.txt`,
  );
  const hashGitDirectory = () => runShell(box, "find .git -type f -exec cksum {} + | sort");
  const before = hashGitDirectory();
  const change = await getReviewedChange(box);
  assert.match(change, /b\/vendor\/lib\.txt\n@@.*\n-old\n\+IN_SUBMODULE/);
  for (const line of ["NO_COMMIT", "COMMITTED", "ASSUMED", "SKIPPED", "IN_DIRECTORY", "LATIN"]) {
    assert.ok(change.includes(`\n+${line}\n`), `${line} is missing from ${change}`);
  }
  assert.match(change, /```\nvendor\/a\/inner\/\.env\n```/);
  assert.doesNotMatch(change, /EARLIER|UNCHANGED|hunter/);
  assert.equal(hashGitDirectory(), before);
});

test("the diff covers a linked worktree from a subdirectory that becomes a repository", async (t) => {
  const box = await createSandbox(t, {
    files: { "work/top.txt": "old\n", "work/src/a.txt": "old\n" },
    script: scriptBuild(`echo ABOVE > ../top.txt; git -c protocol.file.allow=always -C .. submodule -q update --init
      echo INITIALIZED > ../vendor/lib.txt; git init -q; echo BELOW > b.txt`),
  });
  commitAll(box);
  runShell(box, `${CREATE_SUBMODULE}; git worktree add -q --detach ../linked`);
  runShell(box, "cd ..; mv work main; git -C main worktree repair; ln -s linked/src work");
  const run = await box.print(["/feature-factory Change it"]);
  assert.equal(run.code, 0, run.stdout);
  const review = getLastUserText(listPromptRequests(box)[2]);
  assert.match(review, /\+BELOW[\s\S]*\+ABOVE[\s\S]*-old\n\+INITIALIZED/);
  assert.doesNotMatch(review, /UNCHANGED/);
});

test("a change that could not be compared is reported as unknown", async (t) => {
  const cases = [
    ["echo ignored > .gitignore; git init -q", "echo new > ignored", /git ignores .* unknown/],
    ["git init -q; touch kept", "echo kept > .gitignore", /unknown:\n\n```\nkept: it exists/],
    ["true", "echo new > file.txt", /unknown, because git could not be used[\s\S]*```\nfile\.txt\n/],
    ["git init -q", "echo corrupt > .git/index", /The change is unknown, because the diff failed: git/],
    ["git init -q", "git init -q a; echo corrupt > a/.git/index; echo new > a/b", /not shown[\s\S]*```\na\/b\n/],
  ];
  for (const [setup, command, expected] of cases) {
    const box = await createSandbox(t, { script: scriptBuild(command) });
    runShell(box, setup);
    assert.match(await getReviewedChange(box), expected);
  }
});

test("files with secret values are reviewed redacted, and no credential is stored", async (t) => {
  const [committedToken, newToken] = ["aB3dE6", "Zy9Xw8"].map((part) => `ghp_${part}q7Lm2Rt5Vk8Nc1Hs4Jd0Gf6Pb3Wx9U`);
  const box = await createSandbox(t, {
    env: { OLD_TOKEN: committedToken, NEW_TOKEN: newToken },
    settings: { thresh: { factory: { check: "test -e fixed || { echo token=$NEW_TOKEN; false; }" } } },
    files: {
      "work/client.js": `const token = "${committedToken}";\n`,
      "work/rotated.js": `use("${committedToken}");\n`,
    },
    script: [
      scriptApproval(),
      scriptToolCall("bash", {
        intent: "build",
        command: `echo "connect();" >> client.js; echo "use(\\"$NEW_TOKEN\\");" > rotated.js; echo "name: SCAN" > secret-scan.yml
          echo RULES > AGENTS.md; { seq 50000; echo $NEW_TOKEN; } > big; printf '\\0%s' $NEW_TOKEN > binary`,
      }),
      scriptApproval(),
      scriptToolCall("bash", { command: "touch fixed", intent: "fix" }),
      APPROVE_ALWAYS,
    ],
  });
  commitAll(box);
  assert.equal((await box.print(["--tools", "read,bash", "/feature-factory Change it"])).code, 0);
  const review = getLastUserText(listPromptRequests(box)[3]);
  assert.match(review, /\+RULES[\s\S]*\[REDACTED\].*\n\+connect\(\);[\s\S]*\+name: SCAN[\s\S]*rotated\.js/);
  const savedDiff = readFileSync(/The whole diff is in (.*)/.exec(review)[1], "utf8");
  box.env.GIT_OBJECT_DIRECTORY = join(box.agentDir, "thresh/snapshots-v1/objects");
  const objects = runGit(box, "cat-file", "--batch-all-objects", "--batch");
  for (const text of [review, savedDiff, objects, JSON.stringify(box.readSessionEntries())]) {
    assert.ok(text.includes("[REDACTED]") && !text.includes(committedToken) && !text.includes(newToken));
  }
});

test("a workflow whose baseline has only `tree` and `withheld` gets its diff", async (t) => {
  const box = await createSandbox(t, {
    settings: { thresh: { factory: { approvePlan: true } } },
    files: { "work/a.txt": "" },
    script: scriptBuild("echo IN_SUBMODULE > vendor/lib.txt"),
  });
  commitAll(box);
  runShell(box, CREATE_SUBMODULE);
  await box.print(["/feature-factory Change it"]);
  const baseline = JSON.stringify({ tree: runGit(box, "rev-parse", "HEAD^{tree}").trim(), withheld: {} });
  const sessionFile = runShell(box, `find '${box.agentDir}/sessions' -name '*.jsonl'`).trim();
  const current = JSON.stringify(
    box.readSessionEntries().findLast((entry) => entry.data?.workflow).data.workflow.baseline,
  );
  writeFileSync(sessionFile, readFileSync(sessionFile, "utf8").replaceAll(current, baseline));
  assert.equal((await box.print(["-c", "/feature-factory resume"])).code, 0);
  const review = getLastUserText(listPromptRequests(box)[2]);
  assert.match(review, /may include the user's earlier work[\s\S]*-old\n\+IN_SUBMODULE/);
  assert.doesNotMatch(review, /UNCHANGED/);
});
