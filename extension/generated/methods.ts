// Generated from crates/pi by `npm run generate`. Do not edit.

export type EngineMethods = import("./common.ts").EngineMethods &
  import("./expand.ts").EngineMethods &
  import("./curation.ts").EngineMethods &
  import("./context.ts").EngineMethods &
  import("./subagents.ts").EngineMethods &
  import("./views.ts").EngineMethods &
  import("./web.ts").EngineMethods &
  import("./quota.ts").EngineMethods &
  import("./factory.ts").EngineMethods &
  import("./doctor.ts").EngineMethods;

export type HostMethods = import("./common.ts").HostMethods &
  import("./expand.ts").HostMethods &
  import("./curation.ts").HostMethods &
  import("./context.ts").HostMethods &
  import("./subagents.ts").HostMethods &
  import("./views.ts").HostMethods &
  import("./web.ts").HostMethods &
  import("./quota.ts").HostMethods &
  import("./factory.ts").HostMethods &
  import("./doctor.ts").HostMethods;
