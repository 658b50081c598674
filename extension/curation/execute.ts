// Runs one of Pi's built-in tools, and passes its result through the engine.
import type {
  AgentToolResult,
  AgentToolUpdateCallback,
  BashToolDetails,
  ExtensionContext,
  ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import { applyResultHooks } from "../expand/index.ts";
import type { ToolArgs } from "../generated/curation.ts";
import type { Details } from "../rendering/curated.ts";
import { isEngineDown, type Thresh } from "../thresh.ts";
import { extractText, formatError } from "../ui.ts";

type Result = AgentToolResult<Details | undefined>;
type UpdateCallback = AgentToolUpdateCallback<Details | undefined> | undefined;

interface CuratedCall {
  name: string;
  args: ToolArgs;
  signal: AbortSignal | undefined;
  onUpdate: UpdateCallback;
  ctx: ExtensionToolContext;
}

// Sufficient for a log of several gigabytes. An unresponsive engine is detected sooner.
const CURATE_TIMEOUT_MS = 120_000;

export async function executeCurated(
  thresh: Thresh,
  { name, args, signal, onUpdate, ctx }: CuratedCall,
  runBuiltin: (onUpdate: UpdateCallback) => Promise<Result>,
): Promise<Result> {
  // A command that times out throws, and only its last update has `fullOutputPath`.
  let progress: BashToolDetails | undefined;
  const trackProgress: UpdateCallback = (update) => {
    progress = update.details;
    onUpdate?.(update);
  };
  let result: Result;
  try {
    result = await runBuiltin(trackProgress);
  } catch (error) {
    if (signal?.aborted) throw error;
    if (name === "read") return readDirectory(thresh, args, signal, ctx, error);
    if (!progress) throw error;
    result = { content: [{ type: "text", text: formatError(error) }], details: progress, isError: true };
  }
  if (result.content.some(({ type }) => type !== "text")) return result;

  const call = {
    tool: name,
    args,
    text: extractText(result.content),
    isError: result.isError ?? false,
    exitCode: (result.structuredContent as { exit_code?: number } | undefined)?.exit_code ?? null,
    truncated: result.details?.truncation?.truncated ?? false,
    fullOutputPath: result.details?.fullOutputPath ?? null,
  };
  const curated = await thresh.tryCall("curation/curate", call, ctx, {
    signal,
    timeoutMs: CURATE_TIMEOUT_MS,
    host: { "curation/apply-hooks": ({ text }, hookSignal) => applyResultHooks(text, ctx, hookSignal) },
  });
  const { replacement, fingerprint, usage, warning } = curated ?? {};
  if (warning && !signal?.aborted) thresh.warnOnce(ctx, `Thresh: ${warning}`);
  return {
    ...result,
    ...(usage && { usage }),
    ...(replacement && {
      content: [{ type: "text", text: replacement.text }],
      details: { thresh: { ...replacement.details, fingerprint } },
    }),
  };
}

/** Reads `path` as a directory or a glob. Rethrows Pi's `readError` if it is neither, or if the engine is down. */
async function readDirectory(
  thresh: Thresh,
  { path = "", intent = "" }: ToolArgs,
  signal: AbortSignal | undefined,
  ctx: ExtensionContext,
  readError: unknown,
): Promise<AgentToolResult<Details>> {
  const reply = await thresh
    .call("curation/directory", { path, intent }, ctx, { signal, timeoutMs: CURATE_TIMEOUT_MS })
    .catch((error) => Promise.reject(isEngineDown(error) ? readError : error));
  if (!reply) throw readError;
  return { content: [{ type: "text", text: reply.text }], details: reply.details as Details };
}
