// Wraps Pi's built-in read, bash, powershell and grep: adds the `intent` parameter and the write guard.
import {
  createBashToolDefinition,
  createGrepToolDefinition,
  createPowerShellToolDefinition,
  createReadToolDefinition,
  type ExtensionAPI,
  SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { TObject } from "typebox";
import type { ToolSpec } from "../generated/common.ts";
import type { ToolArgs } from "../generated/curation.ts";
import type { Details } from "../rendering/curated.ts";
import { createLazyLoader, type FeatureAdapter, type Thresh } from "../thresh.ts";

type Tool = ToolDefinition<TObject, Details | undefined>;

const loadExecutor = createLazyLoader(() => import("./execute.ts"));
const loadGuard = createLazyLoader(() => import("./guard.ts"));

/** Creates Pi's tool `name` with the user's current settings. */
function createBuiltinTool(name: string, pi: ExtensionAPI, cwd: string): Tool {
  const { shellCommandPrefix: commandPrefix, shellPath: configuredShellPath, images } = pi.getSettings();
  // `SettingsManager` normalizes the path but takes milliseconds to create, so only `bash` calls it.
  const resolveShellPath = () =>
    configuredShellPath && SettingsManager.inMemory({ shellPath: configuredShellPath }).getShellPath();
  const factories = {
    read: () => createReadToolDefinition(cwd, { autoResizeImages: images?.autoResize }),
    bash: () =>
      createBashToolDefinition(cwd, {
        commandPrefix,
        shellPath: resolveShellPath(),
      }),
    powershell: () => createPowerShellToolDefinition(cwd),
    grep: () => createGrepToolDefinition(cwd),
  };
  return factories[name as keyof typeof factories]() as unknown as Tool;
}

/** Caches Pi's tool `name` until its settings or `cwd` change. A shell tool keeps the result of its shell lookup. */
function createBuiltinCache(name: string, pi: ExtensionAPI): (cwd: string) => Tool {
  let cached: { key: string; tool: Tool } | undefined;
  return (cwd) => {
    const { shellCommandPrefix, shellPath, images } = pi.getSettings();
    const key = JSON.stringify([cwd, shellCommandPrefix, shellPath, images?.autoResize]);
    if (cached?.key !== key) cached = { key, tool: createBuiltinTool(name, pi, cwd) };
    return cached.tool;
  };
}

function createCuratedTool(
  thresh: Thresh,
  { name, description, parameters }: ToolSpec,
  cwd: string,
  nestedCallIds: Set<string>,
): Tool {
  const getBuiltinTool = createBuiltinCache(name, thresh.pi);
  const builtin = getBuiltinTool(cwd);
  return {
    ...builtin,
    description: `${builtin.description} ${description}`.trimEnd(),
    defaultActive: false,
    parameters: {
      ...builtin.parameters,
      properties: { ...builtin.parameters.properties, ...parameters.properties },
      required: [...(builtin.parameters.required ?? []), ...(parameters.required ?? [])],
    } as TObject,
    prepareArguments: (args) => ({ ...(args as object), intent: (args as ToolArgs | null)?.intent ?? "" }),
    async execute(callId, args, signal, onUpdate, ctx) {
      const { execute } = getBuiltinTool(ctx.cwd);
      const runBuiltin = (handleUpdate: typeof onUpdate) => execute(callId, args, signal, handleUpdate, ctx);
      if (nestedCallIds.delete(callId)) return runBuiltin(onUpdate);
      const call = { name, args: args as ToolArgs, signal, onUpdate, ctx };
      return (await loadExecutor()).executeCurated(thresh, call, runBuiltin);
    },
  };
}

export const curation: FeatureAdapter = {
  name: "curation",
  start(thresh, definitions, ctx) {
    const nestedCallIds = new Set<string>();
    for (const spec of thresh.listEnabledTools(definitions))
      thresh.pi.registerTool(createCuratedTool(thresh, spec, ctx.cwd, nestedCallIds));
    for (const command of definitions.commands) thresh.forwardCommand(command);
    thresh.pi.on("tool_call", async (event, ctx) => {
      if (event.parentToolCallId) nestedCallIds.add(event.toolCallId);
      const canOverwrite = event.toolName === "write" || event.toolName === "bash";
      return canOverwrite ? (await loadGuard()).guardCall(thresh, event, ctx) : undefined;
    });
    thresh.pi.on("tool_result", async (event, ctx) =>
      event.toolName === "edit" && event.isError
        ? (await loadGuard()).explainFailedEdit(thresh, event, ctx)
        : undefined,
    );
    thresh.pi.on("tool_execution_end", ({ toolCallId }) => void nestedCallIds.delete(toolCallId));
  },
};
