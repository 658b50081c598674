// The API for feature adapters: engine calls, and registration of tools and commands that forward to the engine.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type {
  AgentToolResult,
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  SessionEntry,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { TSchema } from "typebox";
import type { CallOptions, Client, HostHandlers } from "./engine/client.ts";
import type { CommandSpec, Feature, ToolReply, ToolSpec } from "./generated/common.ts";
import type { FEATURES } from "./generated/definitions.ts";
import type { NameConflict } from "./generated/doctor.ts";
import type { EngineMethods } from "./generated/methods.ts";
import { formatError, notify, reportFailure, showReport } from "./ui.ts";

export const packageRoot = fileURLToPath(new URL("..", import.meta.url));

export const isInPackage = (path: string): boolean =>
  ["extension", "assets"].some((directory) => path.startsWith(join(packageRoot, directory)));

/** For engine calls that block a model request. */
export const REQUEST_TIMEOUT = { timeoutMs: 5000 };

/** Calls `load` once, on first use. Each eagerly loaded module adds 0.5 ms to Pi's startup. */
export function createLazyLoader<T>(load: () => Promise<T>): () => Promise<T> {
  let loaded: Promise<T> | undefined;
  return () => (loaded ??= load());
}

/** Returns the data of the last custom entry in `entries` whose `customType` is `type`. */
export function findLatestEntryData<Data>(entries: SessionEntry[], type: string): Data | undefined {
  const entry = entries.findLast((entry) => entry.type === "custom" && entry.customType === type);
  return entry?.type === "custom" ? (entry.data as Data) : undefined;
}

/** False for a command that arrived through the `input` event. */
export const isCommandContext = (ctx: ExtensionContext): ctx is ExtensionCommandContext => "waitForIdle" in ctx;

export const isEngineDown = (error: unknown): boolean => error instanceof Error && error.name === "EngineDown";

export interface FeatureAdapter {
  name: keyof typeof FEATURES;
  /** Registers what Pi accepts only while the extension loads, such as flags. Settings cannot be read yet. */
  load?(thresh: Thresh, definitions: Feature): void;
  /** Runs at `session_start`, unless the feature is disabled or another extension owns one of its core names. */
  start(thresh: Thresh, definitions: Feature, ctx: ExtensionContext): void | Promise<void>;
}

type Settings = Record<string, Record<string, unknown> | undefined>;

type Call<Fallback> = <M extends keyof EngineMethods>(
  method: M,
  input: EngineMethods[M]["input"],
  ctx: ExtensionContext,
  options?: CallOptions,
) => Promise<EngineMethods[M]["output"] | Fallback>;

function toToolResult<Details>({ text, details, isError, usage }: ToolReply): AgentToolResult<Details> {
  return {
    content: [{ type: "text", text }],
    details: (details ?? undefined) as Details,
    isError,
    ...(usage && { usage }),
  };
}

export class Thresh {
  readonly pi: ExtensionAPI;
  /** Whether the session has ended, after which its context must not be used. */
  isClosed = false;
  /** The names of the features that have started. */
  readonly activeFeatures = new Set<string>();
  /** Our tool names and `/commands` that another extension owns. */
  readonly conflicts = new Map<string, NameConflict>();
  /** False if another instance preceded this one in the process, as after `/reload` or `/new`. */
  isFirstInstance = true;
  /** The context from `session_start`, for callbacks to which Pi passes none. */
  startContext: ExtensionContext | undefined;
  /** Loaded on first use, to keep Pi's start short. */
  #engine: Promise<{ client: Client } & typeof import("./host.ts")> | undefined;
  readonly #overrides: Settings = {};
  readonly #handlerFactories: ((ctx: ExtensionContext) => HostHandlers)[] = [];
  readonly #commands = new Map<string, (args: string, ctx: ExtensionContext) => Promise<void>>();
  readonly #shownWarningKinds = new Set<string>();

  constructor(pi: ExtensionAPI) {
    this.pi = pi;
    // Pi ends a command's name only at a space, so one that is followed by a line break arrives as a prompt.
    pi.on("input", async ({ text, source }, ctx) => {
      const [, name = "", args = ""] = /^\/(\S+)[\r\n\t](.*)/s.exec(text) ?? [];
      const handler = source !== "extension" && this.#commands.get(name);
      if (!handler) return undefined;
      await handler(args, ctx);
      return { action: "handled" };
    });
    this.addHostHandlers(() => ({
      "settings/set": ({ section, key, value }) => {
        this.#overrides[section] = { ...this.#overrides[section], [key]: value };
      },
    }));
  }

  /** Adds handlers for requests that the engine may send during any call. */
  addHostHandlers(handlers: (ctx: ExtensionContext) => HostHandlers): void {
    this.#handlerFactories.push(handlers);
  }

  /** Throws if the engine is unavailable or responds with an error. */
  readonly call: Call<never> = async (method, input, ctx, options = {}) => {
    this.#engine ??= Promise.all([import("./engine/client.ts"), import("./host.ts")]).then(([{ Client }, host]) => ({
      ...host,
      client: new Client(() =>
        this.startContext && !this.isClosed ? this.#createHandlers(host, this.startContext) : {},
      ),
    }));
    const { client, ...hostModule } = await this.#engine;
    if (this.isClosed) throw new Error("the session has ended");
    const host = { ...this.#createHandlers(hostModule, ctx), ...options.host };
    // Another extension's `expand` cannot resolve our output ids.
    const activeTools = this.pi.getActiveTools().filter((name) => name !== "expand" || this.activeFeatures.has(name));
    const session = { ...hostModule.describeSession(ctx), activeTools, settings: this.#readSettings() };
    return client.call(method, input, session, { ...options, host });
  };

  /** True after the first call, even if the engine has since exited. */
  get hasCalledEngine(): boolean {
    return this.#engine !== undefined;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    (await this.#engine)?.client.close();
  }

  /** Like `call`, but a failure warns the user and returns `undefined`. */
  readonly tryCall: Call<undefined> = async (method, input, ctx, options) => {
    try {
      return await this.call(method, input, ctx, options);
    } catch (error) {
      const message = formatError(error);
      if (options?.signal?.aborted) return undefined;
      this.warnOnce(ctx, isEngineDown(error) ? `${message}. Pi's own tools still work.` : `Thresh: ${message}`);
      return undefined;
    }
  };

  /** Shows `message` once per prefix before the first colon. The cause after the colon varies. */
  warnOnce(ctx: ExtensionContext, message: string): void {
    const kind = message.replace(/^Thresh: /, "").split(":")[0] ?? "";
    if (this.isClosed || this.#shownWarningKinds.has(kind)) return;
    this.#shownWarningKinds.add(kind);
    notify(ctx, message, "warning");
  }

  /** Returns the settings at `thresh.<section>`. The adapter reads only boolean flags. */
  readSwitches(section: string): Record<string, unknown> {
    return this.#readSettings()[section] ?? {};
  }

  /** Returns the tools of `feature` that are enabled and that no other extension owns. */
  listEnabledTools(feature: Feature): ToolSpec[] {
    const switches = this.readSwitches(feature.name);
    return feature.tools.filter(({ name }) => switches[name] !== false && !this.conflicts.has(name));
  }

  /** Registers a tool that the engine runs. `extras` holds Pi's other tool options. */
  forwardTool<Details>(spec: ToolSpec, extras: Partial<ToolDefinition<TSchema, Details>> = {}): void {
    if (this.conflicts.has(spec.name)) return;
    this.pi.registerTool<TSchema, Details>({
      ...spec,
      label: spec.name,
      execute: this.createToolExecutor(spec.name),
      ...extras,
    });
  }

  createToolExecutor<Details>(name: string): ToolDefinition<TSchema, Details>["execute"] {
    return async (_callId, args, signal, onUpdate, ctx) => {
      const host: HostHandlers = { "tool/update": (update) => onUpdate?.(toToolResult(update)) };
      return toToolResult(await this.call("tool", { name, args }, ctx, { signal, host }));
    };
  }

  /** Registers a slash command. A failure is shown to the user, and sets the exit code under `-p`. */
  registerCommand(
    { name, description }: CommandSpec,
    run: (args: string, ctx: ExtensionContext) => Promise<void>,
  ): void {
    if (this.conflicts.has(`/${name}`)) return;
    const handler: typeof run = (args, ctx) =>
      run(args, ctx).catch((error) => {
        if (!this.isClosed) reportFailure(ctx, `/${name}: ${formatError(error)}`);
      });
    this.#commands.set(name, handler);
    const getArgumentCompletions = async (typed: string) => {
      const completions =
        this.startContext &&
        (await this.tryCall("command/arguments", { name, typed }, this.startContext, REQUEST_TIMEOUT));
      return completions?.length ? completions.map((value) => ({ value, label: value })) : null;
    };
    this.pi.registerCommand(name, { description, getArgumentCompletions, handler });
  }

  /** Registers a slash command that the engine runs, and shows what it returns. */
  forwardCommand(spec: CommandSpec): void {
    this.registerCommand(spec, async (args, ctx) => {
      const text = await this.call("command", { name: spec.name, args }, ctx);
      if (text !== null) showReport(this.pi, ctx, text);
    });
  }

  #createHandlers({ createCommonHandlers }: typeof import("./host.ts"), ctx: ExtensionContext): HostHandlers {
    return Object.assign(createCommonHandlers(ctx), ...this.#handlerFactories.map((handlers) => handlers(ctx)));
  }

  #readSettings(): Settings {
    const settings = { ...(this.pi.getSettings() as { thresh?: Settings }).thresh };
    for (const [name, values] of Object.entries(this.#overrides)) settings[name] = { ...settings[name], ...values };
    return settings;
  }
}
