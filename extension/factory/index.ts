// Registers Feature Factory's commands. The driver is imported on first use, or if the session has an active workflow.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { FactoryRecord, WorkflowEvent } from "../generated/factory.ts";
import { type FeatureAdapter, findLatestEntryData } from "../thresh.ts";
import type { Driver } from "./driver.ts";

/** The type of the session entries, and the key of the widget. */
const ENTRY_TYPE = "thresh-factory";
export const PHASE_MESSAGE_TYPE = "thresh-factory-prompt";

const findLatestRecord = (ctx: ExtensionContext) =>
  findLatestEntryData<FactoryRecord>(ctx.sessionManager.getBranch(), ENTRY_TYPE);

export const factory: FeatureAdapter = {
  name: "factory",
  async start(thresh, definitions, ctx) {
    const { pi } = thresh;
    let driver: Promise<Driver> | undefined;
    async function dispatchEvent(event: WorkflowEvent, ctx: ExtensionContext): Promise<void> {
      driver ??= import("./driver.ts").then(
        ({ Driver }) => new Driver(thresh, ENTRY_TYPE, PHASE_MESSAGE_TYPE, findLatestRecord),
      );
      await (await driver).dispatchEvent(event, ctx);
    }
    async function restoreWorkflow(ctx: ExtensionContext): Promise<void> {
      if (findLatestRecord(ctx)?.open) await dispatchEvent({ kind: "opened" }, ctx);
      else if (driver) ctx.ui.setWidget(ENTRY_TYPE, undefined);
    }

    for (const spec of definitions.commands) {
      thresh.registerCommand(spec, (args, ctx) => dispatchEvent({ kind: "command", name: spec.name, args }, ctx));
    }
    // A pivot does not revert files, so the latest record is copied to the new branch.
    let recordBeforePivot: FactoryRecord | undefined;
    pi.events.on("thresh:pivot", (isPivoting) => {
      recordBeforePivot = isPivoting ? findLatestRecord(ctx) : undefined;
    });
    pi.on("session_tree", (_event, ctx) => {
      if (recordBeforePivot) pi.appendEntry(ENTRY_TYPE, recordBeforePivot);
      return restoreWorkflow(ctx);
    });
    pi.on("session_shutdown", async () => (await driver)?.close());
    await restoreWorkflow(ctx);
  },
};
