// The session fields that a child Pi inherits from its parent.
import type { Session } from "../generated/common.ts";

type Inherited = Pick<Session, "outputDirectory">;

// Pi loads each extension with its own module cache, and an environment variable would reach the child's shell.
const KEY = Symbol.for("thresh.inherited");
const globals = globalThis as { [KEY]?: Inherited };
globals[KEY] ??= {};

export const inherited: Inherited = globals[KEY];
