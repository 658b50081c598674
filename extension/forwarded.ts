// The features whose tools and commands run entirely in the engine. They share a module, because each one slows Pi's start.
import { join } from "node:path";
import { CONFIG_DIR_NAME, VERSION } from "@earendil-works/pi-coding-agent";
import type { SearchPin } from "./generated/web.ts";
import { type FeatureAdapter, findLatestEntryData } from "./thresh.ts";
import { notify } from "./ui.ts";

const PIN_ENTRY_TYPE = "thresh-search";
const NOTICES_TIMEOUT_MS = 5000;

export const web: FeatureAdapter = {
  name: "web",
  start(thresh, definitions) {
    thresh.addHostHandlers((ctx) => ({
      "web/pin": (pin) => thresh.pi.appendEntry(PIN_ENTRY_TYPE, pin),
      // Searches all entries, not only the branch, so that the pin survives tree navigation.
      "web/pinned": () => findLatestEntryData<SearchPin>(ctx.sessionManager.getEntries(), PIN_ENTRY_TYPE),
    }));
    for (const tool of definitions.tools) thresh.forwardTool(tool);
    for (const command of definitions.commands) thresh.forwardCommand(command);
  },
};

export const quota: FeatureAdapter = {
  name: "quota",
  start(thresh, { commands }) {
    for (const command of commands) thresh.forwardCommand(command);
  },
};

export const doctor: FeatureAdapter = {
  name: "doctor",
  start(thresh, definitions, ctx) {
    thresh.addHostHandlers((current) => ({
      "doctor/setup": () => ({
        piVersion: VERSION,
        runtime: process.versions.bun ? `Bun ${process.versions.bun}` : `Node ${process.versions.node}`,
        active: [...thresh.activeFeatures],
        settingKeys: Object.keys(thresh.pi.getSettings()),
        conflicts: [...thresh.conflicts.values()],
        projectSettingsPath: join(current.cwd, CONFIG_DIR_NAME, "settings.json"),
        isProjectTrusted: current.isProjectTrusted(),
      }),
    }));
    for (const command of definitions.commands) thresh.forwardCommand(command);
    // Skipped without conflicts or Thresh settings, and never awaited, so that it cannot delay the session start.
    if (thresh.conflicts.size === 0 && !Object.keys(thresh.pi.getSettings()).some((key) => /^thresh/i.test(key)))
      return;
    void thresh.tryCall("doctor/notices", {}, ctx, { timeoutMs: NOTICES_TIMEOUT_MS }).then((notices) => {
      if (notices?.length && !thresh.isClosed) notify(ctx, notices.join("\n"), "warning");
    });
  },
};
