// Generated from crates/pi by `npm run generate`. Do not edit.

export type CredentialQuery = { provider: string,
/**
 * If false, the host does not return a subscription's OAuth token.
 */
acceptsOauth: boolean, };

/**
 * `details.thresh` of a result that shows part of a saved output.
 */
export type ExcerptDetails = { id: string, shownLines: number, totalLines: number,
/**
 * The path of the saved output. `None` for a folded call.
 */
saved: string | null,
/**
 * The files whose content the output contains.
 */
files: Array<string>,
/**
 * The line and byte offset at which the next page starts. `None` if this result does not advance pagination.
 */
next: [number, number] | null,
/**
 * The inclusive ranges of the saved output's lines that the result contains in full, numbered from 1.
 */
shownRanges?: Array<[number, number]>,
/**
 * The indices of the result's lines that a collapsed call shows.
 */
preview?: Array<number>,
/**
 * Estimated tokens of stock Pi's result minus those of this one. Negative for an expansion.
 */
savedTokens?: number, };

/**
 * The `details` of a `web_fetch` result.
 */
export type FetchDetails = { thresh?: ExcerptDetails,
/**
 * The indices of the result's lines that a collapsed call shows.
 */
preview: Array<number>,
/**
 * The number of the result's lines that precede the page's text.
 */
notices: number,
/**
 * The index of the result's line at which the text from outside the main content starts.
 */
supplement?: number, };

export type ReadSearchPin = null;

/**
 * The search backend chosen for a session. The newest entry applies.
 */
export type SearchPin = { version: number, provider: string, };

/**
 * A provider's entry in the host. It has no `Debug`, so that it cannot be logged.
 */
export type StoredCredential = { apiKey: string | null,
/**
 * The `Authorization` header, which some OAuth providers supply instead of `api_key`.
 */
authorization: string | null, isOauth: boolean,
/**
 * The base URL that the host uses for this provider.
 */
baseUrl: string | null,
/**
 * The reason why the stored credential is unusable.
 */
error: string | null, };

export type EngineMethods = unknown;

export type HostMethods = {
  "web/credential": { input: CredentialQuery; output: StoredCredential };
  "web/pin": { input: SearchPin; output: null };
  "web/pinned": { input: ReadSearchPin; output: SearchPin | null };
  "web/details": { input: FetchDetails; output: null };
};
