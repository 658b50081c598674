// Shows the footer status of an Anthropic OAuth login.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { REQUEST_TIMEOUT, type Thresh } from "../thresh.ts";

export function showSignIn(thresh: Thresh, startContext: ExtensionContext): void {
  let isActive = false;
  let displayedText: string | undefined;
  const isSignedIn = ({ model, modelRegistry }: ExtensionContext): boolean =>
    model?.provider === "anthropic" && modelRegistry.isUsingOAuth(model);

  function renderStatus(ctx: ExtensionContext): void {
    // Pi warns that Anthropic bills such requests as extra usage. An accepted request does not show how it was billed.
    const status = `✓ Claude OAuth ${isActive ? "active" : "ready"} (sign-in only; may be billed as extra usage)`;
    const text = isSignedIn(ctx) ? status : undefined;
    if (text !== displayedText) ctx.ui.setStatus("thresh-oauth", text);
    displayedText = text;
  }

  renderStatus(startContext);
  thresh.pi.on("model_select", (_event, ctx) => renderStatus(ctx));
  thresh.pi.on("after_provider_response", async ({ status }, ctx) => {
    const wasActive = isActive;
    isActive = status < 400 && isSignedIn(ctx);
    renderStatus(ctx);
    if (isActive && !wasActive) await thresh.tryCall("context/signed-in", {}, ctx, REQUEST_TIMEOUT);
  });
}
