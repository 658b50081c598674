// Generated from crates/pi by `npm run generate`. Do not edit.

export type DescribeSetup = Record<symbol, never>;

/**
 * A tool name or `/command` of ours that another extension owns.
 */
export type NameConflict = { feature: string, name: string, owner: Owner, };

/**
 * Pi's `sourceInfo`.
 */
export type Owner = { path: string, source: string,
/**
 * `user`, `project`, or `temporary` for `-e`.
 */
scope: string,
/**
 * `package` or `top-level`.
 */
origin: string, };

export type Setup = { piVersion: string, runtime: string, active: Array<string>,
/**
 * The top-level keys of Pi's settings.
 */
settingKeys: Array<string>, conflicts: Array<NameConflict>,
/**
 * The path of the project's settings file, which need not exist.
 */
projectSettingsPath: string, isProjectTrusted: boolean, };

/**
 * Requests the warnings to show at session start.
 */
export type StartupNotices = Record<symbol, never>;

export type EngineMethods = {
  "doctor/notices": { input: StartupNotices; output: Array<string> };
};

export type HostMethods = {
  "doctor/setup": { input: DescribeSetup; output: Setup };
};
