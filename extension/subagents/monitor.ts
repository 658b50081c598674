// Polls the engine while runs are in the background, and appends their results and costs to the session.
import { setTimeout as sleep } from "node:timers/promises";
import type { BoundaryResult, BoundaryState, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { RESULT_MESSAGE, SUBAGENT_TOOL } from "../generated/definitions.ts";
import type { PendingResult, SubagentDetails } from "../generated/subagents.ts";
import type { Thresh } from "../thresh.ts";
import { isOneShotMode, showWidget } from "../ui.ts";
import { readSessionRuns } from "./session-runs.ts";

const WIDGET_KEY = "thresh-subagents";
const RETRY_INTERVAL_MS = 200;
const MAX_CONSECUTIVE_FAILURES = 10;

type ResultMessage = { customType: string; content: string; display: true; details: SubagentDetails };

export class BackgroundMonitor {
  readonly #thresh: Thresh;
  readonly #ctx: ExtensionContext;
  /** The latest poll's results. The session decides which of them are still pending. */
  #results: PendingResult[] = [];
  /** The results in a message that starts a turn, which Pi appends asynchronously. */
  readonly #inFlightKeys = new Set<string>();
  #isPolling = false;
  #isStale = false;
  #nextPoll = Promise.withResolvers<void>();
  #widgetText = "";
  #wakeTimer: NodeJS.Timeout | undefined;
  /** A message that is appended before a pivot would be on the abandoned branch. */
  #isPivotPending = false;
  /** False after Esc, until another result arrives. */
  #shouldStartTurn = true;

  constructor(thresh: Thresh, ctx: ExtensionContext) {
    [this.#thresh, this.#ctx] = [thresh, ctx];
    const { pi } = thresh;
    pi.on("turn_end", (event) => {
      const isPivot = ({ toolName, details }: (typeof event.toolResults)[number]): boolean =>
        toolName === "context" && Boolean((details as { pivot?: unknown } | undefined)?.pivot);
      this.#isPivotPending ||= event.toolResults.some(isPivot);
      return this.#deliverAtBoundary(event);
    });
    pi.on("agent_before_settle", async (event) => {
      const mustWait = isOneShotMode(ctx) && event.outcome === "completed" && !this.#isPivotPending;
      while (mustWait && this.#isPolling && !this.#createMessage()) await this.#nextPoll.promise;
      return this.#deliverAtBoundary(event);
    });
    pi.on("agent_start", () => {
      this.#isPivotPending = false;
    });
    pi.on("agent_settled", ({ aborted }) => {
      if (aborted) [this.#isPivotPending, this.#shouldStartTurn] = [false, false];
      this.#scheduleWake();
    });
    pi.on("input", ({ source }) => {
      if (source !== "extension" && ctx.isIdle()) this.#inFlightKeys.clear();
    });
  }

  /** Polls until no background run is active. */
  startPolling(): void {
    this.#isStale = true;
    if (this.#isPolling) return;
    this.#isPolling = true;
    void this.#pollWhileActive().finally(() => {
      this.#isPolling = false;
      this.#signalPoll();
    });
  }

  async waitUntilInactive(): Promise<void> {
    while (this.#isPolling) await this.#nextPoll.promise;
  }

  /** Returns the results from before this session start, for the turn that is about to begin. */
  async collectEarlierResults(): Promise<ResultMessage | undefined> {
    this.startPolling();
    await this.#nextPoll.promise;
    return this.#createMessage();
  }

  async #pollWhileActive(): Promise<void> {
    const [thresh, ctx] = [this.#thresh, this.#ctx];
    let [revision, failureCount, isActive] = [null as number | null, 0, true];
    while ((isActive || this.#isStale) && failureCount < MAX_CONSECUTIVE_FAILURES) {
      if (this.#isStale) revision = null;
      this.#isStale = false;
      const status = await thresh.tryCall("subagents/poll", { revision }, ctx);
      if (thresh.isClosed) return;
      if (!status) {
        [revision, failureCount, isActive] = [null, failureCount + 1, true];
        await sleep(RETRY_INTERVAL_MS);
        continue;
      }
      [revision, failureCount, isActive] = [status.revision, 0, status.activeCount > 0];
      for (const { key, ...cost } of status.costs) thresh.pi.appendUsage({ ...cost, kind: SUBAGENT_TOOL, note: key });
      this.#shouldStartTurn ||= status.results.some(({ key }) => !this.#results.some((known) => known.key === key));
      this.#results = status.results;
      this.#showWidget(status.widgetLines);
      this.#signalPoll();
      this.#scheduleWake();
    }
    this.#showWidget([]);
  }

  #signalPoll(): void {
    this.#nextPoll.resolve();
    this.#nextPoll = Promise.withResolvers();
  }

  #showWidget(lines: string[]): void {
    if (lines.join("\n") === this.#widgetText || this.#thresh.isClosed) return;
    this.#widgetText = lines.join("\n");
    showWidget(this.#ctx, WIDGET_KEY, lines);
  }

  #createMessage(): ResultMessage | undefined {
    if (this.#results.length === 0 || this.#isPivotPending || this.#thresh.isClosed) return undefined;
    const { deliveredKeys } = readSessionRuns(this.#ctx);
    const results = this.#results.filter(({ key }) => !deliveredKeys.includes(key) && !this.#inFlightKeys.has(key));
    if (results.length === 0) return undefined;
    const [content, delivered] = [results.map(({ text }) => text).join("\n\n"), results.map(({ key }) => key)];
    const [runs, savings] = [results.map(({ view }) => view), results.map((result) => result.savings)];
    return { customType: RESULT_MESSAGE, content, display: true, details: { runs, delivered, savings } };
  }

  #deliverAtBoundary({ entries, outcome }: BoundaryState): BoundaryResult | undefined {
    const message = outcome === "completed" && this.#createMessage();
    return message ? { entries: [...entries, { type: "custom_message", ...message }], continue: true } : undefined;
  }

  /** Retries while Pi is busy, because a compaction ends without a turn boundary. */
  #scheduleWake(delayMs = 0): void {
    clearTimeout(this.#wakeTimer);
    if (this.#results.length === 0 || isOneShotMode(this.#ctx)) return;
    this.#wakeTimer = setTimeout(() => {
      const message = this.#createMessage();
      if (!message) return;
      if (!this.#ctx.isIdle()) return this.#scheduleWake(RETRY_INTERVAL_MS);
      for (const key of message.details.delivered) this.#inFlightKeys.add(key);
      this.#thresh.pi.sendMessage(message, { triggerTurn: this.#shouldStartTurn });
    }, delayMs).unref();
  }
}
