// Generated from crates/pi by `npm run generate`. Do not edit.

export type EngineMethods = unknown;

export type HostMethods = unknown;
