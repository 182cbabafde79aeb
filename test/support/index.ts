import { onTestFinished } from "vitest";
import { Sandbox } from "./sandbox.ts";

export { CLI, isAlive, repoFile, Sandbox } from "./sandbox.ts";
export * from "./servers.ts";

/** A sandbox that is cleaned up, processes included, when the current test ends. */
export function sandbox(env) {
  const box = new Sandbox(env);
  onTestFinished(() => box.dispose());
  return box;
}

/** The text parts of a call's result. */
export const textOf = (call) => call.result.content.map((part) => part.text ?? "").join("");
