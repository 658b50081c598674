// Finds the engine by file path, which works the same on Node and on a compiled Pi.
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const packageRoot = dirname(dirname(fileURLToPath(import.meta.url)));

const extension = process.platform === "win32" ? ".exe" : "";
export const executableName = `thresh${extension}`;
export const platformPackage = `pi-thresh-${process.platform}-${process.arch}`;
export const builtBinary = join(packageRoot, "target", "release", executableName);

export function findBinary() {
  if (process.env.THRESH_BIN) return process.env.THRESH_BIN;
  // npm and pnpm install the platform package as a sibling of this package, or in its node_modules.
  const directories = [join(packageRoot, "node_modules"), dirname(realpathSync(packageRoot))];
  const binary = [
    builtBinary,
    ...directories.map((directory) => join(directory, platformPackage, executableName)),
  ].find(existsSync);
  if (binary) return binary;
  throw new Error(
    existsSync(join(packageRoot, "Cargo.toml"))
      ? `it is not built. Run \`cargo build --release\` in ${packageRoot}`
      : `the package ${platformPackage} is missing. Install pi-thresh again with optional dependencies, or from git`,
  );
}

/**
 * Runs the engine with `args` and inherited stdio, and propagates its exit code.
 * @param {string[]} args
 */
export function launch(args) {
  try {
    const { status, error } = spawnSync(findBinary(), args, { stdio: "inherit" });
    if (error) throw error;
    process.exitCode = status ?? 1;
  } catch (error) {
    console.error(`Cannot start Thresh's engine: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 127;
  }
}
