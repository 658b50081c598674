// The dependency rules of docs/architecture.md.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../harness/run-pi.mjs";

const FEATURES = ["curation", "context", "subagents", "web", "quota", "factory"];
const HOSTS = ["pi", "thresh"];

const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version", "1"], { cwd: ROOT });
const removePrefix = (name) => name.replace("thresh-", "");
const crates = JSON.parse(metadata).packages.map(({ name, dependencies, manifest_path }) => ({
  name: removePrefix(name),
  dependencies: dependencies.filter(({ path }) => path).map(({ name }) => removePrefix(name)),
  sourceDirectory: join(dirname(manifest_path), "src"),
}));

function listForbiddenDependencies(name) {
  if (HOSTS.includes(name)) return [];
  if (FEATURES.includes(name) || name === "host") return [...FEATURES, ...HOSTS];
  const extra = { document: ["selector", "shell", "output"], selector: ["shell", "output"] }[name] ?? [];
  return [...FEATURES, ...HOSTS, "host", ...extra];
}

test("features depend only on host and libraries, and libraries only on libraries", () => {
  assert.ok([...FEATURES, ...HOSTS, "host"].every((expected) => crates.some(({ name }) => name === expected)));
  const violations = crates.flatMap(({ name, dependencies }) =>
    dependencies
      .filter((other) => listForbiddenDependencies(name).includes(other))
      .map((other) => `${name} -> ${other}`),
  );
  assert.deepEqual(violations, []);
});

/** Returns the source without comments and without its trailing test module. */
const readCode = (path) =>
  readFileSync(path, "utf8")
    .replace(/#\[cfg\(test\)\]\n(#\[.*\n)*mod \w+ \{[\s\S]*/, "")
    .replace(/\/\/.*/g, "");

/** Returns the first segment of each path after `prefix::`, also inside braces. */
function listPathRoots(code, prefix) {
  const paths = code.matchAll(new RegExp(String.raw`\b${prefix}::(\w+|\{[^;]*\})`, "g"));
  return [...paths].flatMap(([, path]) => path.replace(/::(\{[^{}]*\}|\w+)/g, "").match(/\w+/g) ?? []);
}

/** Maps each top-level module of a crate to those that it imports, through the root's re-exports too. */
function buildModuleGraph(sourceDirectory) {
  const files = globSync("**/*.rs", { cwd: sourceDirectory }).filter((file) => !/(^|\/)tests(\.rs|\/)/.test(file));
  const root = files.find((file) => ["lib.rs", "main.rs"].includes(file));
  const definingModules = new Map();
  for (const [, module, names] of readCode(join(sourceDirectory, root)).matchAll(/use (?:crate::)?(\w+)::([^;]*);/g)) {
    for (const name of names.match(/\w+/g) ?? []) definingModules.set(name, module);
  }
  const getModule = (file) => file.replace(/(\.rs|\/.*)$/, "");
  const graph = new Map(files.filter((file) => file !== root).map((file) => [getModule(file), new Set()]));
  for (const file of files.filter((file) => file !== root)) {
    for (const name of listPathRoots(readCode(join(sourceDirectory, file)), "crate")) {
      const module = graph.has(name) ? name : definingModules.get(name);
      if (graph.has(module) && module !== getModule(file)) graph.get(getModule(file)).add(module);
    }
  }
  return graph;
}

function findCycle(graph) {
  const finished = new Set();
  function visitModule(module, path) {
    if (path.includes(module)) return [...path.slice(path.indexOf(module)), module];
    if (finished.has(module)) return undefined;
    const cycle = graph
      .get(module)
      .values()
      .map((next) => visitModule(next, [...path, module]))
      .find(Boolean);
    finished.add(module);
    return cycle;
  }
  return graph
    .keys()
    .map((module) => visitModule(module, []))
    .find(Boolean);
}

test("no crate has an import cycle between its modules", () => {
  const graphs = crates.map(({ name, sourceDirectory }) => [name, buildModuleGraph(sourceDirectory)]);
  assert.ok(graphs.some(([, graph]) => graph.values().some((imports) => imports.size > 0)));
  const cycles = graphs.flatMap(([name, graph]) => {
    const cycle = findCycle(graph);
    return cycle ? `${name}: ${cycle.join(" -> ")}` : [];
  });
  assert.deepEqual(cycles, []);
});
