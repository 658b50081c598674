// Writes the npm tarballs into dist/: the engine for this platform, and the package that depends on it.
//
//   node scripts/pack.mjs                 the package names the engine's tarball by its path, for installing from files
//   node scripts/pack.mjs --for-registry  it names every platform's engine by version, for publishing
//   --binary FILE                         packs this engine and builds none
//   --out DIR                             in place of dist/
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { executableName, packageRoot, platformPackage } from "../launcher/engine.mjs";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];
const STATIC_CRT_FLAG = "-C target-feature=+crt-static";
const LINK_FLAGS = { linux: `${STATIC_CRT_FLAG} -C relocation-model=static`, win32: STATIC_CRT_FLAG };

const { values: options } = parseArgs({
  options: { "for-registry": { type: "boolean" }, binary: { type: "string" }, out: { type: "string" } },
});
const out = resolve(options.out ?? join(packageRoot, "dist"));
const { scripts: _, devDependencies: __, ...manifest } = JSON.parse(readFileSync(join(packageRoot, "package.json")));
const { version, license } = manifest;

// With provenance, npm rejects a package whose `repository.url` is not the repository that publishes it.
const { GITHUB_REPOSITORY: repositoryName, GITHUB_SERVER_URL: serverUrl = "https://github.com" } = process.env;
const repository = repositoryName
  ? { type: "git", url: `git+${serverUrl}/${repositoryName}.git` }
  : manifest.repository;
if (options["for-registry"] && !repository)
  console.error(
    "GITHUB_REPOSITORY is unset, so the packages have no `repository` and cannot be published with provenance",
  );

/** Builds with a statically linked C library, so that the engine does not depend on the system's. */
function buildEngine() {
  const target = execFileSync("rustc", ["--print", "host-tuple"], { encoding: "utf8" }).trim();
  const RUSTFLAGS = LINK_FLAGS[process.platform] ?? "";
  const args = ["build", "--release", "--locked", "--target", target, "--target-dir", "target"];
  execFileSync("cargo", args, { cwd: packageRoot, stdio: "inherit", env: { ...process.env, RUSTFLAGS } });
  return join(packageRoot, "target", target, "release", executableName);
}

/** `files` maps names in the package to their sources. Returns the tarball's path. */
function packTarball(fields, files) {
  using directory = mkdtempDisposableSync(join(tmpdir(), "thresh-pack-"));
  const stagingDirectory = directory.path;
  writeFileSync(join(stagingDirectory, "package.json"), JSON.stringify({ ...fields, repository }, null, 2));
  for (const [name, source] of Object.entries(files)) cpSync(source, join(stagingDirectory, name), { recursive: true });
  execFileSync("npm", ["pack", "--silent"], { cwd: stagingDirectory, shell: process.platform === "win32" });
  const name = `${fields.name}-${version}.tgz`;
  cpSync(join(stagingDirectory, name), join(out, name));
  console.log(join(out, name));
  return join(out, name);
}

const mapRootPaths = (names) => Object.fromEntries(names.map((name) => [name, join(packageRoot, name)]));

mkdirSync(out, { recursive: true });
const description = "The engine of pi-thresh";
const engine = packTarball(
  { name: platformPackage, version, description, license, os: [process.platform], cpu: [process.arch] },
  { [executableName]: options.binary ?? buildEngine(), ...mapRootPaths(["LICENSE"]) },
);
const optionalDependencies = options["for-registry"]
  ? Object.fromEntries(PLATFORMS.map((platform) => [`pi-thresh-${platform}`, version]))
  : { [platformPackage]: `file:${engine}` };
packTarball({ ...manifest, optionalDependencies }, mapRootPaths([...manifest.files, "README.md", "LICENSE"]));
