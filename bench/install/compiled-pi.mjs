// Compiles the Pi in node_modules with Bun, as the script `build:binary` in Pi's package.json does.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PI_CLI, ROOT } from "../../tests/harness/run-pi.mjs";
import { installTool } from "../common.mjs";

const FLAGS = ["--no-compile-autoload-bunfig", "--no-compile-autoload-dotenv", "--compile-autoload-package-json"];
const WORKERS = ["utils/image-resize-worker", "extensions/codemode/worker"];
/** What lies beside the executable, and where Pi's package has it. */
const ASSETS = {
  "package.json": "package.json",
  "README.md": "README.md",
  "CHANGELOG.md": "CHANGELOG.md",
  docs: "docs",
  examples: "examples",
  theme: "dist/modes/interactive/theme",
  assets: "dist/modes/interactive/assets",
  "export-html": "dist/core/export-html",
  "photon_rs_bg.wasm": "../../node_modules/@silvia-odwyer/photon-node/photon_rs_bg.wasm",
};

/** Without its install script, the package `bun` leaves the program in the platform's package. */
function installBun() {
  const platform = `${process.platform}-${process.arch.replace("arm64", "aarch64")}`;
  return join(installTool("bun", "1.5.0"), `../@oven/bun-${platform}/bin/bun`);
}

/** Builds into `directory`. Returns the `program`, and a `cli` for the harness: a Node script that becomes the program. */
export function compilePi(directory) {
  // A copy inside the checkout finds Pi's dependencies, and can be given the workers' sources, which npm's Pi lacks.
  const copy = join(ROOT, ".tools/pi");
  rmSync(copy, { recursive: true, force: true });
  cpSync(join(dirname(PI_CLI), "../.."), copy, { recursive: true });
  const workers = WORKERS.map((name) => {
    const source = join(copy, `src/${name}.ts`);
    mkdirSync(dirname(source), { recursive: true });
    writeFileSync(source, `import ${JSON.stringify(join(copy, `dist/${name}.js`))};\n`);
    return source;
  });

  const program = join(directory, "pi");
  const build = ["build", "--compile", ...FLAGS, "./dist/bun/cli.js", ...workers, "--outfile", program];
  execFileSync(installBun(), build, { cwd: copy });
  for (const [name, source] of Object.entries(ASSETS))
    cpSync(join(copy, source), join(directory, name), { recursive: true });

  const cli = join(directory, "cli.mjs");
  const path = JSON.stringify(program);
  writeFileSync(cli, `process.execve(${path}, [${path}, ...process.argv.slice(2)], process.env);\n`);
  return { program, cli };
}
