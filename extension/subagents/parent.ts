// Describes the flags, tools and extensions of this Pi, which a child inherits.
import { join } from "node:path";
import {
  DefaultPackageManager,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  getPackageDir,
  parseArgs,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { GRANT_VARIABLE } from "../generated/definitions.ts";
import type { ConfiguredExtension, ParentPi } from "../generated/subagents.ts";
import { packageRoot } from "../thresh.ts";

export function describeParent(pi: ExtensionAPI, ctx: ExtensionContext, needsTrust: boolean): ParentPi {
  const { apiKey, unknownFlags, ...flags } = parseArgs(process.argv.slice(2));
  const hasKey = ({ provider }: { provider: string }) =>
    ctx.modelRegistry.getProviderAuthStatus(provider).source === "runtime";
  const provider = apiKey && ctx.modelRegistry.getAvailable().find(hasKey)?.provider;
  return {
    executable: process.execPath,
    script: process.argv[1] ?? null,
    packageDir: getPackageDir(),
    startDirectory: process.cwd(),
    flags: { ...flags, extensionFlags: Object.fromEntries(unknownFlags) },
    childExtension: join(packageRoot, "extension", "subagents", "child.ts"),
    trusted: needsTrust ? ctx.isProjectTrusted() : null,
    thinking: pi.getThinkingLevel(),
    tools: { all: pi.getAllTools().map(({ name }) => name), active: pi.getActiveTools() },
    depth: process.env.PI_SUBAGENT_DEPTH ?? null,
    grant: process.env[GRANT_VARIABLE] ?? null,
    key: apiKey && provider ? { provider, key: apiKey } : null,
  };
}

export async function listExtensions(ctx: ExtensionContext): Promise<ConfiguredExtension[]> {
  const [cwd, agentDir] = [ctx.cwd, getAgentDir()];
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted: ctx.isProjectTrusted() });
  const resources = await new DefaultPackageManager({ cwd, agentDir, settingsManager }).resolve(async () => "skip");
  return resources.extensions.map(({ path, enabled, metadata: { scope, source } }) => ({
    path,
    enabled,
    scope,
    source,
  }));
}
