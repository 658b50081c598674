// Generated from crates/pi by `npm run generate`. Do not edit.

export type FindPageCursor = { id: string, };

/**
 * The newest session entry that set the pagination position of an output.
 */
export type PageCursor = { entryId: string,
/**
 * `None` stands for the first page.
 */
nextPage: [number, number] | null, };

/**
 * A session without a session file is shutting down.
 */
export type ReleaseOutputs = {
/**
 * Pi's shutdown reason. Only `quit` deletes the saved outputs.
 */
reason: string, };

export type EngineMethods = {
  "expand/release": { input: ReleaseOutputs; output: null };
};

export type HostMethods = {
  "expand/cursor": { input: FindPageCursor; output: PageCursor | null };
};
