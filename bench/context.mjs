// The bill and misses of recorded sessions, our time in each turn, recall against ripgrep, and each action and command.
//
//   node bench/context.mjs [DATA]
//
// DATA is a directory with recorded sessions in sessions/dev. Without it the bill is left out.
import { resolve } from "node:path";
import { compareBills } from "./context/comparison.mjs";
import { recall } from "./context/recall.mjs";
import { actions, turns } from "./context/turns.mjs";

if (process.argv[2]) await compareBills(resolve(process.argv[2], "sessions/dev"));
await turns();
await actions();
await recall();
