// Types and accessors for Pi's messages.
import type { AssistantMessage, ToolResultMessage, UserMessage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";

export type Message = Extract<SessionEntry, { type: "message" }>["message"];
export type Content = (UserMessage | AssistantMessage | ToolResultMessage)["content"];
export type Block = Exclude<Content, string>[number];

export const toBlocks = (content: Content | null | undefined): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

/** Identifies `message` by value, because hooks receive copies that other extensions may have changed. */
export const getMessageKey = (message: Message): string =>
  `${message.role} ${message.timestamp} ${"toolCallId" in message ? message.toolCallId : ""}`;
