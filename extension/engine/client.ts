// The JSON-RPC client. It spawns the engine on first use, and again after the engine exits.
import type { Session } from "../generated/common.ts";
import type { EngineMethods, HostMethods } from "../generated/methods.ts";
import { formatError } from "../ui.ts";
import { Child, type Message } from "./child.ts";

type HandlerResult<Output> = [Output] extends [null] ? unknown : Output | undefined | Promise<Output | undefined>;

/** `signal` aborts when the engine cancels the request. */
export type HostHandlers = {
  [M in keyof HostMethods]?: (
    input: HostMethods[M]["input"],
    signal: AbortSignal,
  ) => HandlerResult<HostMethods[M]["output"]>;
};

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** For a call that blocks Pi. A call with its own timeouts in the engine needs none. */
  timeoutMs?: number;
  /** Handlers for the engine's requests during this call. */
  host?: HostHandlers;
}

/** The engine is missing, has exited or hangs. An error response is a plain `Error`. */
class EngineDown extends Error {
  override name = "EngineDown";

  constructor(cause: string) {
    super(`Thresh's engine failed: ${cause}`);
  }
}

interface PendingCall {
  host: HostHandlers;
  hostRequests: Map<number, AbortController>;
  /** The timeout does not run while the engine has the call queued. */
  setQueued(isQueued: boolean): void;
  finish(outcome: { result: unknown } | { error: Error }): void;
}

// The maximum wait for the response to a cancelled call, which follows the termination of its child processes.
const CANCEL_GRACE_MS = 3000;
const HOST_FAILED = -32000;

export class Client {
  #child: Child | undefined;
  #nextId = 0;
  readonly #pending = new Map<number, PendingCall>();
  /** Open requests of the engine that belong to no call. */
  readonly #sessionRequests = new Map<number, AbortController>();
  readonly #getSessionHandlers: () => HostHandlers;

  /** `getSessionHandlers` returns the handlers for requests that belong to no call. */
  constructor(getSessionHandlers: () => HostHandlers) {
    this.#getSessionHandlers = getSessionHandlers;
  }

  call<M extends keyof EngineMethods>(
    method: M,
    input: EngineMethods[M]["input"],
    session: Session,
    { signal, timeoutMs, host = {} }: CallOptions,
  ): Promise<EngineMethods[M]["output"]> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const child = this.#ensureChild();
      const id = this.#nextId++;
      const hostRequests = new Map<number, AbortController>();
      let timeoutTimer: NodeJS.Timeout | undefined;
      let cancelTimer: NodeJS.Timeout | undefined;
      const finish: PendingCall["finish"] = (outcome) => {
        this.#pending.delete(id);
        this.#child?.setBusy(this.#pending.size > 0);
        signal?.removeEventListener("abort", onAbort);
        clearTimeout(timeoutTimer);
        clearTimeout(cancelTimer);
        for (const request of hostRequests.values()) request.abort();
        if ("error" in outcome) reject(outcome.error);
        else resolve(outcome.result as EngineMethods[M]["output"]);
      };
      const cancelRequest = (): void => child.send({ method: "cancel", params: { id } });
      const onAbort = (): void => {
        cancelRequest();
        cancelTimer = setTimeout(() => finish({ error: new Error("cancelled") }), CANCEL_GRACE_MS);
      };
      const onTimeout = (): void => {
        cancelRequest();
        finish({ error: new EngineDown(`it took over ${timeoutMs} ms for ${method}`) });
      };
      signal?.addEventListener("abort", onAbort, { once: true });
      const setQueued = (isQueued: boolean): void => {
        clearTimeout(timeoutTimer);
        if (!isQueued && timeoutMs !== undefined) timeoutTimer = setTimeout(onTimeout, timeoutMs);
      };
      setQueued(false);
      this.#pending.set(id, { host, hostRequests, setQueued, finish });
      child.setBusy(true);
      child.send({ id, method, params: { session, input } });
    });
  }

  close(): void {
    this.#child?.close();
  }

  #ensureChild(): Child {
    try {
      this.#child ??= new Child(
        (message) => this.#handleMessage(message),
        (cause) => {
          this.#child = undefined;
          for (const request of this.#sessionRequests.values()) request.abort();
          for (const call of [...this.#pending.values()]) call.finish({ error: new EngineDown(cause) });
        },
      );
    } catch (error) {
      throw new EngineDown(formatError(error));
    }
    return this.#child;
  }

  #handleMessage(message: Message): void {
    const { id, method, params, result, error } = message;
    if (method === "cancel") {
      const requestId = (params as { id: number }).id;
      this.#sessionRequests.get(requestId)?.abort();
      for (const call of this.#pending.values()) call.hostRequests.get(requestId)?.abort();
    } else if (method === "queued" || method === "started") {
      this.#pending.get((params as { id: number }).id)?.setQueued(method === "queued");
    } else if (method === undefined && id !== undefined) {
      this.#pending.get(id)?.finish(error ? { error: new Error(error.message) } : { result });
    } else if (method !== "pong") {
      void this.#handleHostRequest(message);
    }
  }

  async #handleHostRequest({ id, method, params }: Message): Promise<void> {
    const child = this.#child;
    const { call, input } = params as { call: number | null; input: never };
    const pending = call === null ? undefined : this.#pending.get(call);
    const requests = call === null ? this.#sessionRequests : pending?.hostRequests;
    const request = new AbortController();
    if (id !== undefined) requests?.set(id, request);
    let reply: Message;
    try {
      const handler = (call === null ? this.#getSessionHandlers() : pending?.host)?.[method as keyof HostMethods];
      if (!handler) throw new Error(`no handler for ${method} is active`);
      reply = { result: (await handler(input, request.signal)) ?? null };
    } catch (error) {
      reply = { error: { code: HOST_FAILED, message: formatError(error) } };
    }
    if (id === undefined) return;
    requests?.delete(id);
    child?.send({ id, ...reply });
  }
}
