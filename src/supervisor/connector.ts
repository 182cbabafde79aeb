import { messageOf, UserError } from "../common/errors.ts";
import type { Fetch } from "../common/http.ts";
import { newId } from "../common/ids.ts";
import { DAY_MS, MAX_TIMER_MS } from "../common/limits.ts";
import type { Logger } from "../common/logger.ts";
import type { HttpLaunch, ResolvedServer, StdioLaunch } from "../config/model.ts";
import type { Era } from "../ipc/shapes/server.ts";
import type { Database } from "../store/database.ts";
import { Facts } from "../store/facts.ts";
import { Connection } from "./connection.ts";
import { exited, seeLogs } from "./errors.ts";
import { serverFetch } from "./http-fetch.ts";
import type { Processes } from "./processes.ts";
import type { Signals } from "./signals.ts";
import type { ProcessNote, StdioWire } from "./stdio-wire.ts";
import type { Handshake, Wire } from "./wire.ts";

/**
 * Adds a login to a server's `fetch`. A UserError thrown by the result means that the server did not
 * take the request; the code `login_required` shows the server as needing a login.
 */
export type Authorize = (server: ResolvedServer, launch: HttpLaunch, fetch: Fetch) => Fetch;

export interface Attempt {
  note: ProcessNote;
  /** Aborts when the start is given up. */
  signal: AbortSignal;
  /** Told of each wire before it is used. The caller closes the last one if the start fails. */
  onWire(wire: Wire): void;
}

interface Session {
  id: string;
  handshake: Handshake;
}

/** How long a stdio server of unknown era may stay silent on the probe. */
const PROBE_MS = 5000;
const CRASH_SIGNALS = new Set<string | null>(["SIGABRT", "SIGSEGV"]);

/** Opens connections: starts the process or session, and tells the eras apart. */
export class Connector {
  readonly #deps: { processes: Processes; signals: Signals; log: Logger; authorize: Authorize };
  readonly #eras: Facts<Era>;
  /** Legacy HTTP sessions hold the server's state for us, so the next daemon carries on with them. */
  readonly #sessions: Facts<Session>;

  constructor(deps: {
    db: Database;
    processes: Processes;
    signals: Signals;
    log: Logger;
    authorize: Authorize;
  }) {
    this.#deps = deps;
    this.#eras = new Facts(deps.db, "era", 30 * DAY_MS);
    this.#sessions = new Facts(deps.db, "session", 30 * DAY_MS);
  }

  /** `adopted` is a process whose last daemon died before the handshake was through. */
  open(attempt: Attempt, adopted?: StdioWire): Promise<Connection> {
    const { launch } = attempt.note.server;
    if (launch.type === "http") return this.#openHttp(attempt, launch);
    return this.#openStdio(attempt, launch, adopted);
  }

  /** A connection on a wire whose handshake an earlier daemon made. */
  resume(wire: Wire, server: ResolvedServer, handshake: Handshake): Connection {
    const connection = new Connection(wire, server, this.#deps);
    connection.settle(handshake);
    return connection;
  }

  forgetEra(server: ResolvedServer): void {
    this.#eras.delete(server.catalogueKey);
  }

  /** After a logout: the next login, perhaps of another account, must not carry the session on. */
  forgetSession(server: ResolvedServer): void {
    this.#sessions.delete(server.identity);
  }

  async #openStdio(
    attempt: Attempt,
    launch: StdioLaunch,
    adopted?: StdioWire,
  ): Promise<Connection> {
    const { server } = attempt.note;
    const loading = import("./handshake.ts");
    let era = this.#eras.get(server.catalogueKey);
    let wire = adopted;
    for (let secondTry = false; ; secondTry = true) {
      wire ??= await this.#deps.processes.spawn(launch, { ...attempt.note });
      attempt.onWire(wire);
      const connection = new Connection(wire, server, this.#deps);
      const probeMs = era === "legacy" ? undefined : era === "modern" ? MAX_TIMER_MS : PROBE_MS;
      try {
        attempt.signal.throwIfAborted();
        const handshake = await (await loading).shakeHands(wire, server, probeMs);
        if (handshake.era === "modern" || !wire.answeredProbe || secondTry) {
          return this.#settle(connection, server, handshake);
        }
        // It was only slow, and has now been held to the old era. A new process can do better.
        await wire.close();
      } catch (error) {
        if (secondTry || attempt.signal.aborted) throw startFailure(server.id, wire, error);
      }
      era = eraToTryNext(era, wire);
      if (wire.exit) wire = undefined;
    }
  }

  async #openHttp(attempt: Attempt, launch: HttpLaunch): Promise<Connection> {
    const { server } = attempt.note;
    const { HttpWire, shakeHands } = await import("./handshake.ts");
    const session = this.#sessions.get(server.identity);
    const fetch = this.#deps.authorize(server, launch, serverFetch(server.id, launch));
    const wire = new HttpWire(server.id, launch.url, fetch, session?.id ?? newId("h"));
    attempt.onWire(wire);
    void wire.ended.then(() => this.forgetSession(server));
    if (session) return this.resume(wire, server, session.handshake);

    const connection = new Connection(wire, server, this.#deps);
    const probeFirst = this.#eras.get(server.catalogueKey) !== "legacy";
    const shake = (probe: boolean): Promise<Handshake> => {
      attempt.signal.throwIfAborted();
      return shakeHands(wire, server, probe ? MAX_TIMER_MS : undefined);
    };
    const handshake = await shake(probeFirst).catch(async (first: unknown) => {
      if (first instanceof UserError && first.code !== "unsupported_version") throw first;
      return shake(!probeFirst).catch(async (second: unknown) => {
        throw await wire.explain(first instanceof UserError || !probeFirst ? first : second);
      });
    });
    if (handshake.sessionId)
      this.#sessions.set(server.identity, { id: wire.route.process, handshake });
    return this.#settle(connection, server, handshake);
  }

  #settle(connection: Connection, server: ResolvedServer, handshake: Handshake): Connection {
    const key = server.catalogueKey;
    if (this.#eras.get(key) !== handshake.era) this.#eras.set(key, handshake.era);
    connection.settle(handshake);
    return connection;
  }
}

/** Some old servers exit on the probe, and a server can change its era in an upgrade. */
function eraToTryNext(tried: Era | undefined, { answeredProbe, exit }: StdioWire): Era | undefined {
  if (answeredProbe) return "modern";
  // Being killed says nothing of its era.
  if (exit && exit.code === null && !CRASH_SIGNALS.has(exit.signal)) return tried;
  if (tried === "legacy") return undefined;
  return exit ? "legacy" : tried;
}

function startFailure(server: string, wire: StdioWire, error: unknown): UserError {
  if (wire.exit) return exited(server, wire.exit, "as it started");
  if (error instanceof UserError) return error;
  return new UserError(
    "handshake_failed",
    `${server} did not open as an MCP server: ${messageOf(error)}`,
    {
      hint: seeLogs(server),
      cause: error,
    },
  );
}
