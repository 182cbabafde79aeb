import { setTimeout as sleep } from "node:timers/promises";
import { dial } from "../common/dial.ts";
import { codeOf, UserError } from "../common/errors.ts";
import { locateHome } from "../common/home.ts";
import { processInfo } from "../common/processes.ts";
import type { Client } from "../ipc/client.ts";
import type { Result } from "../ipc/methods/index.ts";
import type { Context } from "./context.ts";

export type DaemonStatus = Result<"daemon.status">;

const EXIT_LIMIT_MS = 60_000;
const POLL_MS = 10;

/** A connection to the daemon if one runs. It starts none. */
export async function findDaemon(context: Context): Promise<Client | undefined> {
  try {
    return await context.newClient({ start: false }).connect();
  } catch (error) {
    if (codeOf(error) === "not_running") return undefined;
    throw error;
  }
}

/** Whether a keeper runs. After a crash of the daemon, it holds the servers alone. */
export async function keeperRuns(): Promise<boolean> {
  const socket = await dial(locateHome().keeperSocket);
  socket?.destroy();
  return socket !== undefined;
}

export function startDaemon(context: Context): Promise<DaemonStatus> {
  return context.newClient().request("daemon.status", {});
}

/** Ends the daemon, the keeper and the servers. Gives the daemon's pid, or nothing if none ran. */
export async function stopDaemon(context: Context): Promise<number | undefined> {
  const running = await findDaemon(context);
  if (!running && !(await keeperRuns())) return undefined;
  // A keeper on its own may hold replies, which a daemon journals before it stops the servers.
  return shutDown(running ?? context.newClient(), false);
}

/** Replaces the daemon with one of this version. Servers and their calls go on. */
export async function restartDaemon(context: Context): Promise<DaemonStatus> {
  const running = await findDaemon(context);
  if (running) await shutDown(running, true);
  return startDaemon(context);
}

async function shutDown(client: Client, keepServers: boolean): Promise<number> {
  const { pid, keeperPid } = await client.request("daemon.status", {});
  const leaving = (keepServers || keeperPid === undefined ? [pid] : [pid, keeperPid]).flatMap(
    (each) => processInfo(each) ?? [],
  );
  await client.request("daemon.stop", { keepServers });
  client.close();
  const deadline = performance.now() + EXIT_LIMIT_MS;
  for (const { pid: each, birth } of leaving) {
    while (processInfo(each)?.birth === birth) {
      if (performance.now() > deadline) throw stillRunning(each);
      await sleep(POLL_MS);
    }
  }
  return pid;
}

const stillRunning = (pid: number): UserError =>
  new UserError("stop_timeout", `Process ${pid} was asked to stop and still runs.`, {
    hint: `Run \`mcpkeep logs\` to see why, or end it with \`kill -9 ${pid}\`.`,
  });
