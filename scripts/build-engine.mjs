// Builds the engine after `npm install` in a git checkout, which is how `pi install git:…` gets one.
import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { builtBinary, executableName, packageRoot } from "../launcher/engine.mjs";

function exitWithError(message) {
  console.error(`\n${message}\n`);
  process.exit(1);
}

const rustupCargo = join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "bin", "cargo");
const cargo = ["cargo", rustupCargo].find((name) => spawnSync(name, ["--version"]).status === 0);
if (!cargo) {
  exitWithError(
    "Thresh's engine is built with Rust, and `cargo` was not found.\n" +
      "Install Rust with rustup and run this again, or install a prebuilt tarball as docs/install.md describes.",
  );
}

// Pi deletes ignored files when it updates a checkout, so the target directory is outside it.
const cache = process.env.XDG_CACHE_HOME || process.env.LOCALAPPDATA || join(homedir(), ".cache");
const target = process.env.CARGO_TARGET_DIR || join(cache, "pi-thresh", "target");
console.error(
  existsSync(target)
    ? "Updating Thresh's engine…"
    : `Building Thresh's engine in ${target}. This takes a few minutes, once.`,
);
const args = ["build", "--release", "--locked", "--package", "thresh", "--target-dir", target];
if (spawnSync(cargo, args, { cwd: packageRoot, stdio: ["ignore", 2, 2] }).status !== 0) {
  exitWithError("Thresh's engine did not build; the cause is above. It needs Rust 1.100 or later and a C compiler.");
}

// Copy and rename, because a running executable cannot be overwritten.
mkdirSync(dirname(builtBinary), { recursive: true });
copyFileSync(join(target, "release", executableName), `${builtBinary}.new`);
renameSync(`${builtBinary}.new`, builtBinary);
