// Registers the `context` feature's hooks, host handlers and `/context` command.
import { join } from "node:path";
import { type ExtensionContext, getDocsPath } from "@earendil-works/pi-coding-agent";
import { createLazyLoader, type FeatureAdapter, isCommandContext, packageRoot, type Thresh } from "../thresh.ts";
import { showReport } from "../ui.ts";
import { registerAnchorTool, showFooter } from "./anchors.ts";

const SKILL_PATH = join(packageRoot, "assets", "skills", "context-management", "SKILL.md");

const loadOutline = createLazyLoader(() => import("./outline.ts"));
const loadToolCallRecord = createLazyLoader(() => import("./tool-call-record.ts"));
const loadDocs = createLazyLoader(() => import("./docs.ts"));
const loadInventory = createLazyLoader(() => import("./inventory.ts"));

/** Defers loading the folding modules until the first reply, because a new session has nothing to fold. */
async function startFolding(thresh: Thresh, { sessionManager }: ExtensionContext): Promise<void> {
  async function loadFolding(): Promise<void> {
    const { registerFolding } = await import("./folding.ts");
    (await import("./markers.ts")).registerCacheMarkers(thresh, registerFolding(thresh));
    (await import("./compaction.ts")).registerCompactionHook(thresh);
  }
  const hasMarkerVariables = Object.keys(process.env).some((name) => name.startsWith("PI_ANCHOR_CACHE_"));
  if (hasMarkerVariables || sessionManager.getEntries().some(({ type }) => type === "message")) return loadFolding();
  const unsubscribe = thresh.pi.on("message_end", async ({ message }) => {
    if (message.role !== "assistant") return;
    unsubscribe();
    await loadFolding();
  });
}

/** The section is set in the adapter, so that the first request does not wait for the engine to start. */
function shortenDocsSection(thresh: Thresh): void {
  thresh.pi.on("before_agent_start", async (event, ctx) => {
    const result = process.env.PI_CLAUDE_OAUTH_REINJECT_SCOPE
      ? await (await loadDocs()).restoreDocs(thresh, event, ctx)
      : undefined;
    const { customPrompt, sections } = event.systemPromptOptions;
    if (!customPrompt) sections.docs ??= `Pi's own docs: ${getDocsPath()}`;
    return result;
  });
}

/** Defers loading the sign-in status until an Anthropic model is selected. */
async function startSignInStatus(thresh: Thresh, startContext: ExtensionContext): Promise<void> {
  const showStatus = async (ctx: ExtensionContext) => (await import("./sign-in.ts")).showSignIn(thresh, ctx);
  if (startContext.model?.provider === "anthropic") return showStatus(startContext);
  const unsubscribe = thresh.pi.on("model_select", async (_event, ctx) => {
    if (ctx.model?.provider !== "anthropic") return;
    unsubscribe();
    await showStatus(ctx);
  });
}

export const context: FeatureAdapter = {
  name: "context",

  // Calls that were folded earlier remain expandable if the feature is disabled.
  load(thresh) {
    thresh.addHostHandlers((ctx) => ({
      "context/branch": async ({ knownId }) => (await loadOutline()).readBranchSince(knownId, ctx),
      "context/call": async ({ resultIndex }) => (await loadToolCallRecord()).readToolCallRecord(resultIndex, ctx),
    }));
  },

  async start(thresh, definitions, startContext) {
    const { pi } = thresh;
    await startFolding(thresh, startContext);
    shortenDocsSection(thresh);
    await startSignInStatus(thresh, startContext);
    if (startContext.hasUI) showFooter(thresh, startContext);
    const finishPivot = registerAnchorTool(thresh, definitions);
    pi.on("resources_discover", () => ({
      skillPaths: pi.getActiveTools().includes("context") ? [SKILL_PATH] : [],
    }));

    for (const spec of definitions.commands) {
      // A pivot requires a command, so it gets a prefixed name if another extension owns `/context`.
      const name = thresh.conflicts.has(`/${spec.name}`) ? `thresh-${spec.name}` : spec.name;
      thresh.registerCommand({ ...spec, name }, async (args, ctx) => {
        if (args.trim() || !isCommandContext(ctx)) throw new Error("the command accepts no arguments");
        if (await finishPivot(ctx)) return;
        const { collectInventory } = await loadInventory();
        const report = await thresh.call("context/report", collectInventory(pi, ctx), ctx);
        const savings = await (await import("../browser/savings.ts")).describeSavings(thresh, ctx);
        showReport(
          pi,
          ctx,
          savings ? `${report}\n\nExcerpts, folds, fetches and subagents together\n  ${savings}` : report,
        );
      });
    }
  },
};
