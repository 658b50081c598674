// Collects the inputs of the `/context` report from Pi.

import type { Usage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionCommandContext, SourceInfo } from "@earendil-works/pi-coding-agent";
import type { ContextInventory } from "../generated/context.ts";
import { isInPackage } from "../thresh.ts";
import { getModelTraits } from "./model-traits.ts";

export function collectInventory(pi: ExtensionAPI, ctx: ExtensionCommandContext): ContextInventory {
  const getSourceName = ({ origin, source, path }: SourceInfo): string => {
    if (isInPackage(path)) return "pi-thresh";
    return origin === "package" || source === "builtin" ? source : path;
  };
  const activeToolNames = pi.getActiveTools();
  const tools = pi.getAllTools().filter(({ name }) => activeToolNames.includes(name));
  const skills = (ctx.getSystemPromptOptions().skills ?? []).filter((skill) => !skill.disableModelInvocation);
  return {
    traits: getModelTraits(pi, ctx),
    tokenCount: ctx.getContextUsage()?.tokens ?? null,
    systemPrompt: ctx.getSystemPrompt(),
    tools: tools.map(({ name, description, parameters, sourceInfo }) => ({
      name,
      source: getSourceName(sourceInfo),
      text: JSON.stringify({ name, description, parameters }),
    })),
    skills: skills.map(({ name, description, filePath, sourceInfo }) => ({
      name,
      source: getSourceName(sourceInfo),
      text: `${name} ${description} ${filePath}`,
    })),
    commands: pi.getCommands().map(({ name }) => name),
    usage: ctx.sessionManager
      .getEntries()
      .flatMap((entry) => ((entry.type === "message" ? entry.message : entry) as { usage?: Usage }).usage ?? []),
  };
}
