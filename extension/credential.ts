// Resolves a provider's credential from Pi's model registry, for web search and /usage.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { HostHandlers } from "./engine/client.ts";

const REFRESH_TIMEOUT_MS = 20_000;

export const createCredentialHandlers = ({ model: active, modelRegistry }: ExtensionContext): HostHandlers => ({
  "web/credential": async ({ provider, acceptsOauth }) => {
    const model =
      active?.provider === provider
        ? active
        : modelRegistry.getAll().find((candidate) => candidate.provider === provider);
    const isOauth = model !== undefined && modelRegistry.isUsingOAuth(model);
    const emptyCredential = {
      apiKey: null,
      authorization: null,
      isOauth,
      baseUrl: model?.baseUrl ?? null,
      error: null,
    };
    if (isOauth && !acceptsOauth) return emptyCredential;
    try {
      const timeout = new Promise<never>((_, reject) => setTimeout(reject, REFRESH_TIMEOUT_MS).unref());
      const auth = (await Promise.race([modelRegistry.getProviderAuth(provider), timeout]))?.auth;
      return {
        ...emptyCredential,
        apiKey: auth?.apiKey ?? null,
        authorization: auth?.headers?.Authorization ?? null,
        baseUrl: auth?.baseUrl ?? emptyCredential.baseUrl,
      };
    } catch {
      // Pi's error is not forwarded, because it can quote the command that prints the key.
      return { ...emptyCredential, error: "Pi could not renew its login or resolve its key" };
    }
  },
});
