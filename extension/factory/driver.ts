// Sends events to the engine and executes the returned actions until no task remains.
import {
  type ExtensionContext,
  getShellConfig,
  type SessionEntry,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import type { FactoryRecord, WorkflowActions, WorkflowEvent, WorkflowTask } from "../generated/factory.ts";
import { isEngineDown, type Thresh } from "../thresh.ts";
import { formatError, isOneShotMode, notify, reportFailure, showReport, showWidget } from "../ui.ts";
import { applyAgentConfig, readVisibleContext, runPhasePrompt } from "./turn.ts";

const MAX_ATTEMPT_COUNT = 3;

type RecordReader = (ctx: ExtensionContext) => FactoryRecord | undefined;

function getEntryCost(entry: SessionEntry): number {
  const holder = entry.type === "message" ? entry.message : entry;
  return ("usage" in holder && holder.usage?.cost.total) || 0;
}

/** Retries `call` after an engine crash, which is safe because the handlers are stateless. */
async function retryOnEngineCrash<T>(call: () => Promise<T>, remainingAttemptCount = MAX_ATTEMPT_COUNT): Promise<T> {
  try {
    return await call();
  } catch (error) {
    if (isEngineDown(error) && remainingAttemptCount > 1) return retryOnEngineCrash(call, remainingAttemptCount - 1);
    throw error;
  }
}

export class Driver {
  readonly #thresh: Thresh;
  readonly #entryType: string;
  readonly #messageType: string;
  readonly #readRecord: RecordReader;
  /** Serializes steps, so that each reads the record that the previous one saved. */
  #stepQueue: Promise<unknown> = Promise.resolve();
  #abortController = new AbortController();
  #isClosed = false;
  #isBusy = false;

  constructor(thresh: Thresh, entryType: string, messageType: string, readRecord: RecordReader) {
    this.#entryType = entryType;
    this.#messageType = messageType;
    this.#readRecord = readRecord;
    this.#thresh = thresh;
  }

  close(): void {
    this.#isClosed = true;
    this.#abortController.abort();
  }

  async dispatchEvent(event: WorkflowEvent, ctx: ExtensionContext): Promise<void> {
    const unsubscribeAll = this.#subscribeToAborts(ctx);
    const firstTask = await this.#enqueueStep(event, ctx, false);
    const { promise: completion, resolve } = Promise.withResolvers<void>();
    const runTasks = async () => {
      for (let task = firstTask; task;)
        task = await this.#enqueueStep(await this.#runTask(task, ctx, completion), ctx, true);
      unsubscribeAll();
    };
    resolve(runTasks());
    // Under -p, Pi exits when the command returns. In the terminal, awaiting would block input.
    if (isOneShotMode(ctx)) await completion;
  }

  #subscribeToAborts(ctx: ExtensionContext): () => void {
    const { pi } = this.#thresh;
    const subscriptions = [
      // Pi handles Esc only while a model responds, but it must also cancel steps and checks.
      ctx.ui.onTerminalInput(
        (keys) => void (matchesKey(keys, "escape") && ctx.isIdle() && this.#abortController.abort()),
      ),
      pi.on("agent_settled", ({ aborted }) => void (aborted && this.#abortController.abort())),
      // Esc during compaction aborts only the compaction, and Pi then settles with `aborted` false.
      pi.on("session_before_compact", ({ signal }) =>
        signal.addEventListener("abort", () => this.#abortController.abort()),
      ),
      pi.on("session_before_tree", () => {
        notify(ctx, "A Feature Factory phase is running. Pause it with Esc first.", "warning");
        return { cancel: true };
      }),
    ];
    return () => {
      if (!this.#isClosed) for (const unsubscribe of subscriptions) unsubscribe();
    };
  }

  #enqueueStep(event: WorkflowEvent, ctx: ExtensionContext, completesTask: boolean): Promise<WorkflowTask | null> {
    const step = this.#stepQueue.then(async () => {
      if (this.#isClosed) return null;
      if (!this.#isBusy) this.#abortController = new AbortController();
      const task = await this.#requestActions(event, ctx)
        .then((actions) => this.#executeActions(actions, ctx))
        .catch((error) => this.#handleStepError(error, ctx, completesTask));
      this.#isBusy = task !== null || (this.#isBusy && !completesTask);
      return task;
    });
    this.#stepQueue = step;
    return step;
  }

  #requestActions(event: WorkflowEvent, ctx: ExtensionContext): Promise<WorkflowActions> {
    const { pi, call } = this.#thresh;
    const input = {
      event,
      record: this.#readRecord(ctx) ?? null,
      isBusy: this.#isBusy,
      thinking: pi.getThinkingLevel(),
      allTools: pi.getAllTools().map(({ name }) => name),
      branchCost: ctx.sessionManager.getBranch().reduce((sum, entry) => sum + getEntryCost(entry), 0),
      visibleContext: readVisibleContext(this.#messageType, ctx),
    };
    const { signal } = this.#abortController;
    return retryOnEngineCrash(() => call("factory/step", input, ctx, signal.aborted ? {} : { signal }));
  }

  async #executeActions(actions: WorkflowActions, ctx: ExtensionContext): Promise<WorkflowTask | null> {
    const { pi } = this.#thresh;
    if (actions.restore)
      await applyAgentConfig(pi, actions.restore, ctx).catch((e) => notify(ctx, formatError(e), "warning"));
    if (actions.record) pi.appendEntry(this.#entryType, actions.record);
    if (actions.anchor) pi.events.emit("thresh:anchor", actions.anchor);
    if (actions.sessionName) pi.setSessionName(actions.sessionName);
    if (actions.interrupt) this.#abortController.abort();
    if (actions.report) showReport(pi, ctx, actions.report);
    if (actions.exitCode !== null && isOneShotMode(ctx)) process.exitCode = actions.exitCode;
    showWidget(ctx, this.#entryType, actions.widget);
    return actions.task;
  }

  /** Reports a failed step. The record remains "running" until the next idle step marks it as paused. */
  async #handleStepError(error: unknown, ctx: ExtensionContext, completesTask: boolean): Promise<null> {
    if (this.#isClosed) return null;
    reportFailure(ctx, `Feature Factory: ${formatError(error)}`);
    if (this.#isBusy && !completesTask) return null;
    const userConfig = this.#readRecord(ctx)?.own;
    if (userConfig) await applyAgentConfig(this.#thresh.pi, userConfig, ctx).catch(() => {});
    if (completesTask) showWidget(ctx, this.#entryType, []);
    return null;
  }

  async #runTask(task: WorkflowTask, ctx: ExtensionContext, completion: Promise<void>): Promise<WorkflowEvent> {
    const { pi, call } = this.#thresh;
    const { signal } = this.#abortController;
    try {
      if (task.kind === "prompt")
        return await runPhasePrompt(this.#thresh, task, ctx, { signal, completion, messageType: this.#messageType });
      const settings = SettingsManager.inMemory(pi.getSettings());
      const { shell } = getShellConfig(settings.getShellPath());
      const prefix = settings.getShellCommandPrefix() ?? null;
      return await retryOnEngineCrash(() => call("factory/check", { shell, prefix }, ctx, { signal }));
    } catch (error) {
      return signal.aborted ? { kind: "aborted" } : { kind: "failed", cause: formatError(error) };
    }
  }
}
