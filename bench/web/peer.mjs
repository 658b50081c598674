// pi-web-access, the peer of the web and pages benchmarks.
import { installTool } from "../common.mjs";

export const peerFolder = installTool("pi-web-access", "0.48.0");

/** Its web-search.json with the fallbacks off, so that it asks for nothing but loopback addresses. */
export const PEER_SETTINGS = JSON.stringify({
  provider: "searxng",
  webSearch: { allowedProviders: ["searxng"] },
  fetchRouting: { providers: ["http"], allowRemoteHostedProviders: false },
  pdf: { provider: "unpdf" },
  ssrf: { allowRanges: ["127.0.0.1/32"] },
  workflow: "none",
  toolActivation: "eager",
});
