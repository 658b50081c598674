// A program that embeds Pi.
import { pathToFileURL } from "node:url";

if (process.env.PI_SUBAGENT_DEPTH) throw new Error("the host was started as a subagent");
await import(pathToFileURL(process.env.EMBEDDED_PI).href);
