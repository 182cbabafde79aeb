import type { LoggedCall } from "../../../ipc/shapes/call.ts";

export interface Run {
  key: string;
  caller: LoggedCall["caller"];
  /** Newest first. */
  calls: LoggedCall[];
}

/** Calls outside a run go together by their client. */
const keyOf = ({ caller: { workspace, run, client, role } }: LoggedCall): string =>
  JSON.stringify(run === undefined ? [workspace, client, role] : [workspace, run]);

/**
 * Groups calls by run. Runs in `before` keep their order below the new ones: nothing jumps while
 * it is read, and a frame that is moved would load again.
 */
export function groupByRun(calls: LoggedCall[], before: Run[]): Run[] {
  const runs = new Map<string, Run>();
  for (const call of calls) {
    const key = keyOf(call);
    const run = runs.get(key) ?? { key, caller: call.caller, calls: [] };
    if (!call.parentCallId) run.caller = call.caller;
    run.calls.push(call);
    runs.set(key, run);
  }
  const place = ({ key }: Run): number => before.findIndex((run) => run.key === key);
  return [...runs.values()].sort((a, b) => place(a) - place(b));
}
