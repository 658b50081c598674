// The baseline extension: every 10 turns, it masks the results that are more than 10 turns old.
const INTERVAL_TURNS = 10;

export default function registerMasking(pi) {
  pi.on("context", ({ messages }) => {
    const replyIndices = messages.flatMap(({ role }, index) => (role === "assistant" ? index : []));
    const maskedTurnCount = (Math.floor(replyIndices.length / INTERVAL_TURNS) - 1) * INTERVAL_TURNS;
    const end = replyIndices[maskedTurnCount] ?? 0;
    const content = [{ type: "text", text: "[old result omitted]" }];
    const maskResult = (message, index) =>
      index < end && message.role === "toolResult" ? { ...message, content } : message;
    return { messages: messages.map(maskResult) };
  });
}
