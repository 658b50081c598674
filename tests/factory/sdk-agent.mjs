// An agent built on the official ACP SDK, which tests the client against an independent implementation.
import { Readable, Writable } from "node:stream";
import { agent, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const OPTIONS = [
  { optionId: "yes", kind: "allow_once", name: "Go ahead" },
  { optionId: "no", kind: "reject_once", name: "Leave it" },
];

async function handlePrompt({ params: { sessionId }, client }) {
  const sendUpdate = (update) => client.notify(methods.client.session.update, { sessionId, update });
  const toolCall = { toolCallId: "2", title: "Change the port", kind: "edit", rawInput: { port: 8443 } };
  await sendUpdate({ sessionUpdate: "tool_call", toolCallId: "1", title: "Open server.toml", kind: "read" });
  await sendUpdate({ sessionUpdate: "tool_call_update", toolCallId: "1", status: "completed" });
  await sendUpdate({ sessionUpdate: "tool_call", ...toolCall });
  const request = { sessionId, toolCall, options: OPTIONS };
  const { outcome } = await client.request(methods.client.session.requestPermission, request);
  const text = outcome.optionId === "yes" ? "The port is changed." : "The port is as it was.";
  await sendUpdate({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  return { stopReason: "end_turn" };
}

agent({ name: "sdk-agent" })
  .onRequest(methods.agent.initialize, () => ({ protocolVersion: PROTOCOL_VERSION }))
  .onRequest(methods.agent.session.new, () => ({ sessionId: "only" }))
  .onRequest(methods.agent.session.prompt, handlePrompt)
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
