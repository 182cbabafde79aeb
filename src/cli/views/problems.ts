import type { ErrorInfo } from "../../common/errors.ts";
import type { Problem } from "../../ipc/shapes/entry.ts";
import { shortPath } from "../terminal/format.ts";
import { type Lines, warn } from "../terminal/output.ts";
import { yellow } from "../terminal/text.ts";

export function warnUnavailable(unavailable: { server: string; error: ErrorInfo }[]): void {
  for (const { server, error } of unavailable) {
    warn(`${server} is left out: ${error.message}`, error.hint);
  }
}

export function problemLines(problems: Problem[]): Lines {
  return (
    problems.length > 0 && [
      "",
      problems.map(({ file, server, message }) => {
        const place = [shortPath(file), server].filter(Boolean).join(", ");
        return `${yellow("problem:")} ${place}: ${message}`;
      }),
    ]
  );
}
