// The entry point that Pi loads.
import type { ExtensionAPI, SourceInfo } from "@earendil-works/pi-coding-agent";
import { context } from "./context/index.ts";
import { curation } from "./curation/index.ts";
import { expand } from "./expand/index.ts";
import { factory } from "./factory/index.ts";
import { doctor, quota, web } from "./forwarded.ts";
import { CORE_NAMES, FEATURES } from "./generated/definitions.ts";
import { subagents } from "./subagents/index.ts";
import { Thresh } from "./thresh.ts";

const features = [expand, curation, context, subagents, web, quota, factory, doctor];

/** Returns the source of each registered tool and `/command` that is not built into Pi. */
function collectRegisteredNames(pi: ExtensionAPI): Map<string, SourceInfo> {
  const tools = pi.getAllTools().map(({ name, sourceInfo }) => [name, sourceInfo] as const);
  const commands = pi.getCommands().map(({ name, sourceInfo }) => [`/${name}`, sourceInfo] as const);
  return new Map([...tools, ...commands].filter(([, { source }]) => source !== "builtin"));
}

export default async function (pi: ExtensionAPI): Promise<void> {
  const thresh = new Thresh(pi);
  // After /reload and /resume, Pi renders the transcript before `session_start`.
  if (process.stdout.isTTY) (await import("./rendering/index.ts")).registerRenderers(pi);
  for (const feature of features) feature.load?.(thresh, FEATURES[feature.name]);

  // Tools are registered at `session_start`, because Pi exits if two extensions register one tool name while loading.
  const unsubscribe = pi.on("session_start", async ({ reason }, ctx) => {
    unsubscribe();
    thresh.startContext = ctx;
    thresh.isFirstInstance = reason === "startup";
    const registeredNames = collectRegisteredNames(pi);
    for (const feature of features) {
      const definitions = FEATURES[feature.name];
      const { name, tools, commands } = definitions;
      if (thresh.readSwitches(name).enabled === false) continue;
      const coreNames = CORE_NAMES[name] ?? [];
      for (const requiredName of [
        ...coreNames,
        ...tools.map((tool) => tool.name),
        ...commands.map((command) => `/${command.name}`),
      ]) {
        const owner = registeredNames.get(requiredName);
        if (owner) thresh.conflicts.set(requiredName, { feature: name, name: requiredName, owner });
      }
      if (coreNames.some((requiredName) => registeredNames.has(requiredName))) continue;
      thresh.activeFeatures.add(name);
      await feature.start(thresh, definitions, ctx);
    }
    // Added last, so that the features' own shutdown handlers can still reach the engine.
    pi.on("session_shutdown", () => thresh.close());
  });
}
