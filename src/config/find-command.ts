import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type { Environment } from "../common/environment.ts";

/** The program that `command` names, searched for as a shell would. Undefined if there is none. */
export function findCommand(command: string, env: Environment, cwd: string): string | undefined {
  const dirs = command.includes("/") ? [""] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return dirs.map((dir) => resolve(cwd, dir, command)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
