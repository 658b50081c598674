// Loaded into every child Pi. Its command applies the engine's `ChildConfig` to an idle child.
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { CONFIGURE_COMMAND, ENTRIES_KEY, GRANT_VARIABLE, RESULTS_KEY, TOOLS_KEY } from "../generated/definitions.ts";
import type { ConfigureChild, ToolSet } from "../generated/subagents.ts";
import { inherited } from "./inherited.ts";

type Thinking = Parameters<ExtensionAPI["setThinkingLevel"]>[0];

// Global, because restoring a session loads this module again.
const REPORTED_COUNT = Symbol.for("thresh.reportedEntryCount");
const globals = globalThis as { [REPORTED_COUNT]?: number };

/** Sends the new session entries to the engine, which redacts and stores them. */
function reportEntries(_event: unknown, { sessionManager, ui }: ExtensionContext): undefined {
  const entries = [sessionManager.getHeader(), ...sessionManager.getEntries()];
  const newEntries = entries.slice(globals[REPORTED_COUNT] ?? 0);
  globals[REPORTED_COUNT] = entries.length;
  if (newEntries.length > 0) ui.setStatus(ENTRIES_KEY, JSON.stringify(newEntries));
}

/** Loads the session file at `path` into the in-memory session, then reports the tools again. */
async function restoreSession(path: string, ctx: ExtensionCommandContext): Promise<void> {
  const { cancelled } = await ctx.newSession({
    async setup(sessionManager) {
      sessionManager.setSessionFile(path);
      globals[REPORTED_COUNT] = 1 + sessionManager.getEntries().length;
    },
    withSession: (ctx) => ctx.sendUserMessage(`/${CONFIGURE_COMMAND}`, { expandPromptTemplates: true }),
  });
  if (cancelled) throw new Error("an extension prevented its Pi from loading the stored context");
}

export default function (pi: ExtensionAPI): void {
  // Pi reads stdin only after startup, so an earlier dialog would block forever. It is dismissed, as under -p.
  let restoreDialogs = (): unknown => undefined;
  pi.on("session_start", ({ reason }, { ui }) => {
    if (reason !== "startup") return;
    const [originalUi, dismissDialog] = [{ ...ui }, async () => undefined];
    Object.assign(ui, {
      confirm: async () => false,
      select: dismissDialog,
      input: dismissDialog,
      editor: dismissDialog,
    });
    restoreDialogs = () => Object.assign(ui, originalUi);
  });
  // The id of a folded call derives from a session entry id, which Pi's events do not contain.
  pi.on("message_end", ({ message }, { sessionManager, ui }) => {
    if (message.role !== "assistant" || !/\bf-[0-9a-f]/.test(JSON.stringify(message.content))) return;
    const callIds: Record<string, string> = {};
    for (const entry of sessionManager.getEntries()) {
      if (entry.type === "message" && entry.message.role === "toolResult") callIds[entry.id] = entry.message.toolCallId;
    }
    ui.setStatus(RESULTS_KEY, JSON.stringify(callIds));
  });
  pi.registerCommand(CONFIGURE_COMMAND, {
    handler: async (text, ctx) => {
      if (text === "") {
        restoreDialogs();
        const tools: ToolSet = { all: pi.getAllTools().map(({ name }) => name), active: pi.getActiveTools() };
        ctx.ui.setStatus(TOOLS_KEY, JSON.stringify(tools));
        return;
      }
      const request: ConfigureChild | string = JSON.parse(text);
      if (typeof request === "string") return restoreSession(request, ctx);
      const { config, key } = request;
      const { provider, model: id, thinking, prompt, tools, isToolListFixed, deniedTools, grant } = config;
      if (config.outputDirectory) inherited.outputDirectory = config.outputDirectory;
      // Pi interprets `$NAME` and a leading `!` in a key as a variable and a command.
      if (key) pi.registerProvider(key.provider, { apiKey: key.key.replace(/^!|\$/g, "$$$&") });
      const isCurrentModel = ctx.model?.provider === provider && ctx.model.id === id;
      const model = ctx.modelRegistry.find(provider, id);
      if (!isCurrentModel && !(model && (await pi.setModel(model)))) {
        throw new Error(`its Pi has no model ${provider}/${id} with credentials`);
      }
      if (thinking) pi.setThinkingLevel(thinking as Thinking);
      if (grant) process.env[GRANT_VARIABLE] = grant;
      pi.setActiveTools(tools);
      pi.on("context", reportEntries);
      pi.on("tool_execution_start", reportEntries);
      pi.on("turn_end", reportEntries);
      pi.on("agent_settled", reportEntries);
      pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
        options.appendSystemPrompt = [options.appendSystemPrompt, prompt].filter(Boolean).join("\n\n");
      });
      pi.on("tool_call", ({ toolName, parentToolCallId }) =>
        deniedTools.includes(toolName) || (isToolListFixed && !parentToolCallId && !tools.includes(toolName))
          ? { block: true, reason: `${toolName} is not one of this agent's tools` }
          : undefined,
      );
      // A tool that an extension registers later is activated automatically.
      if (isToolListFixed) pi.on("turn_start", () => pi.setActiveTools(tools));
    },
  });
}
