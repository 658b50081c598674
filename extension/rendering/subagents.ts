// Renders the runs of a `subagent` call or of a background result.
import { keyHint, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Container, Text, TruncatedText } from "@earendil-works/pi-tui";
import type { RunState, RunView, SubagentDetails } from "../generated/subagents.ts";
import { extractText, stripControlSequences } from "../ui.ts";

export type Details = SubagentDetails | undefined;

const STATE_ICONS: Record<RunState, [Parameters<Theme["fg"]>[0], string]> = {
  waiting: ["dim", "○"],
  running: ["accent", "●"],
  done: ["success", "✓"],
  failed: ["error", "✗"],
  skipped: ["dim", "–"],
  stopped: ["warning", "■"],
  interrupted: ["warning", "■"],
  background: ["accent", "↗"],
};

function formatRunLines(
  { id, state, agent, task, figures, lines }: RunView,
  theme: Theme,
  isHeaderOnly: boolean,
): string[] {
  return [
    `${theme.fg(...STATE_ICONS[state])} ${theme.bold(stripControlSequences(agent))}${state === "skipped" ? " (skipped)" : ""} ${theme.fg("muted", stripControlSequences(task))}`,
    ...(figures ? [theme.fg("dim", `  ${stripControlSequences([figures, id].filter(Boolean).join(" · "))}`)] : []),
    ...(isHeaderOnly ? [] : lines).map((line) =>
      theme.fg(state === "failed" ? "error" : "toolOutput", `  ${stripControlSequences(line)}`),
    ),
  ];
}

export function renderRuns(
  { content, details }: { content: Parameters<typeof extractText>[0]; details?: Details },
  { expanded, isPartial = false }: { expanded: boolean; isPartial?: boolean },
  theme: Theme,
): Component {
  const runs = details?.runs ?? [];
  const showsFullText = runs.length === 0 || (expanded && !isPartial);
  const view = new Container();
  for (const line of runs.flatMap((run) => formatRunLines(run, theme, showsFullText)))
    view.addChild(new TruncatedText(line, 0, 0));
  if (showsFullText) view.addChild(new Text(theme.fg("toolOutput", stripControlSequences(extractText(content))), 0, 0));
  else if (!isPartial) view.addChild(new Text(keyHint("app.tools.expand", "for the whole result"), 0, 0));
  else view.addChild(new Text(theme.fg("dim", "/subagents to watch, steer or move to the background"), 0, 0));
  return view;
}
