import type { Session } from "./session.ts";

interface Arrival {
  session: Session;
  /** Records the call as it was asked for, so that it can be cancelled before it ever starts. */
  turnAway(): void;
}

/** Calls that are still finding their tool, which on a server's first use takes as long as its start. */
export class Arrivals {
  readonly #byId = new Map<string, Arrival>();
  /** By session and server, the last of them. Later calls stay behind it, and so keep their order. */
  readonly #last = new WeakMap<Session, Map<string, Promise<unknown>>>();

  has(session: Session, server: string): boolean {
    return this.#last.get(session)?.has(server) ?? false;
  }

  /** Runs `admit` with what `prepare` found, once all earlier arrivals of the session are through. */
  line<Found, Admitted>(
    arrival: Arrival & { server: string; callId: string | undefined },
    prepare: Promise<Found>,
    admit: (found: Found) => Admitted,
  ): Promise<Admitted> {
    const { session, server, callId } = arrival;
    const lines = this.#last.get(session) ?? new Map<string, Promise<unknown>>();
    const ahead = lines.get(server);
    const admitted = prepare.finally(() => ahead).then(admit);
    const through = Promise.allSettled([admitted]).then(() => {
      if (lines.get(server) === through) lines.delete(server);
      if (callId !== undefined && this.#byId.get(callId) === arrival) this.#byId.delete(callId);
    });
    this.#last.set(session, lines.set(server, through));
    if (callId !== undefined) this.#byId.set(callId, arrival);
    return admitted;
  }

  turnAway(callId: string, by: Session): void {
    const arrival = this.#byId.get(callId);
    if (arrival && by.reaches(arrival.session.caller)) arrival.turnAway();
  }
}
