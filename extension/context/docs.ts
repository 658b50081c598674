// Restores Pi's full docs section, if `PI_CLAUDE_OAUTH_REINJECT_SCOPE` requests it.
import type {
  BeforeAgentStartEvent,
  BeforeAgentStartEventResult,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import { REQUEST_TIMEOUT, type Thresh } from "../thresh.ts";
import { extractText } from "../ui.ts";
import { type Content, toBlocks } from "./message.ts";

const isInContext = (text: string, { sessionManager }: ExtensionContext): boolean =>
  sessionManager
    .buildSessionProjection()
    .messages.some((message) => extractText((message as { content?: Content }).content ?? "").includes(text));

/** Must run before the section is shortened, because it reads `event.systemPrompt`. */
export async function restoreDocs(
  thresh: Thresh,
  event: BeforeAgentStartEvent,
  ctx: ExtensionContext,
): Promise<BeforeAgentStartEventResult | undefined> {
  const { pi } = thresh;
  const prompt = event.messageType === "user" ? event.prompt : extractText(event.message.content);
  const docs = await thresh.tryCall("context/docs", { prompt, systemPrompt: event.systemPrompt }, ctx, REQUEST_TIMEOUT);
  // The docs are stored in the session once, so that later requests keep the same prefix.
  if (!docs || isInContext(docs.text, ctx)) return undefined;
  const message = { customType: "thresh-docs", content: docs.text, display: false };
  if (docs.position === "after") return { message };
  if (docs.position === "before") return void pi.sendMessage(message, { triggerTurn: false });
  const unsubscribe = pi.on("message_end", ({ message }) => {
    if (message.role !== "user" && message.role !== "custom") return;
    unsubscribe();
    return {
      message: { ...message, content: [...toBlocks(docs.text), ...toBlocks(message.content)] } as typeof message,
    };
  });
  return undefined;
}
