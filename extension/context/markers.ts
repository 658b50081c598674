// Sets cache markers: the engine's assignment in an Anthropic request, and breakpoints in an OpenAI Responses request.
import type { CacheLifetime, MarkerSlot, RequestPart } from "../generated/context.ts";
import { REQUEST_TIMEOUT, type Thresh } from "../thresh.ts";
import { acceptsBreakpoints } from "./model-traits.ts";

interface Block {
  cache_control?: { type: "ephemeral"; ttl?: CacheLifetime };
  text?: string;
  content?: Block[] | string;
}

interface Payload extends Block {
  tools?: Block[];
  system?: Block[] | string;
  messages?: Block[];
}

const MARKER_VARIABLES = ["PI_ANCHOR_CACHE_MARKER_BUDGET", "PI_ANCHOR_CACHE_DEBUG"];

const toBlockArray = (blocks: Block[] | string | undefined): Block[] => (Array.isArray(blocks) ? blocks : []);

const containsText = ({ text, content }: Block, breakpoint: string): boolean =>
  Array.isArray(content)
    ? content.some((inner) => containsText(inner, breakpoint))
    : (text ?? content ?? "").includes(breakpoint);

function findSlots(payload: Payload, breakpointTexts: string[]): Map<Block, MarkerSlot> {
  const messages = payload.messages ?? [];
  const breakpointBlocks = breakpointTexts.map((breakpoint) =>
    toBlockArray(messages.findLast((message) => containsText(message, breakpoint))?.content).at(-1),
  );
  const slots = new Map<Block, MarkerSlot>();
  const addSlots = (part: RequestPart, blocks: Block[]): void => {
    for (const block of blocks) {
      const marker = block.cache_control ? (block.cache_control.ttl ?? "5m") : null;
      const breakpoint = breakpointBlocks.indexOf(block);
      if (marker || breakpoint >= 0)
        slots.set(block, { part, marker, breakpoint: breakpoint >= 0 ? breakpoint : null });
    }
  };
  addSlots("tools", toBlockArray(payload.tools));
  addSlots("system", toBlockArray(payload.system));
  for (const { content } of messages) addSlots("messages", toBlockArray(content));
  // A top-level `cache_control` is equivalent to a marker on the last block.
  addSlots("messages", [payload]);
  return slots;
}

interface ResponsesPart {
  type: string;
  text?: string;
  prompt_cache_breakpoint?: { mode: "explicit" };
}

interface ResponsesPayload {
  input: { role?: string; content?: ResponsesPart[] | string; output?: ResponsesPart[] | string }[];
  prompt_cache_options?: { mode?: string };
}

/** Marks the ends of the last fold batches. OpenAI's implicit breakpoint covers the newest message. */
function markResponsesBreakpoints({ input, prompt_cache_options }: ResponsesPayload, breakpointTexts: string[]): void {
  // Pi disables caching with the explicit mode.
  if (prompt_cache_options?.mode === "explicit") return;
  // Only a content part can have a breakpoint. Every folded output is converted, so its form stays the same later.
  for (const item of input)
    if (typeof item.output === "string" && item.output.startsWith("<folded_calls>"))
      item.output = [{ type: "input_text", text: item.output }];
  const partLists = input.map((item) => (item.role === "user" ? item.content : item.output)).filter(Array.isArray);
  for (const breakpoint of breakpointTexts) {
    const parts: ResponsesPart[] | undefined = partLists.findLast((content) => containsText({ content }, breakpoint));
    const lastPart = parts?.at(-1);
    if (lastPart) lastPart.prompt_cache_breakpoint = { mode: "explicit" };
  }
}

export function registerCacheMarkers(thresh: Thresh, getBreakpointTexts: () => string[]): void {
  const hasMarkerVariables = MARKER_VARIABLES.some((name) => process.env[name]);
  let cached: { cacheKey: string; lifetimes: (CacheLifetime | null)[] } | undefined;

  thresh.pi.on("before_provider_request", async ({ payload }, ctx) => {
    if (acceptsBreakpoints(ctx)) {
      markResponsesBreakpoints(payload as ResponsesPayload, getBreakpointTexts());
      return payload;
    }
    if (ctx.model?.api !== "anthropic-messages" || (getBreakpointTexts().length === 0 && !hasMarkerVariables)) return;
    const slots = findSlots(payload as Payload, getBreakpointTexts());
    const cacheKey = JSON.stringify([...slots.values()]);
    // The slots do not change between fold batches, so the assignment is cached.
    if (cached?.cacheKey !== cacheKey || hasMarkerVariables) {
      const lifetimes = await thresh.tryCall("context/markers", [...slots.values()], ctx, REQUEST_TIMEOUT);
      if (!lifetimes) return;
      cached = { cacheKey, lifetimes };
    }
    for (const [index, [block, { marker }]] of [...slots].entries()) {
      const lifetime = cached.lifetimes[index];
      if (!lifetime) delete block.cache_control;
      else if (lifetime !== marker)
        block.cache_control = { type: "ephemeral", ...(lifetime === "1h" && { ttl: "1h" }) };
    }
    return payload;
  });
}
