import type { ChildLogging, Logger } from "../common/logger.ts";
import type { CallRecord, KnownOrigin } from "./record.ts";

const DELAY_MS = 5;
const BATCH = 16;

/** A log line for each call that ends. It is written just after the reply, which so never waits for it. */
export class CallLog {
  readonly #log: ChildLogging;
  readonly #byOrigin = new WeakMap<KnownOrigin, Logger>();
  #ended: CallRecord[] = [];

  constructor(log: ChildLogging) {
    this.#log = log;
  }

  add(call: CallRecord): void {
    const waiting = this.#ended.push(call);
    if (waiting === 1) setTimeout(() => this.flush(), DELAY_MS);
    else if (waiting === BATCH) setImmediate(() => this.flush());
  }

  flush(): void {
    for (const { callId, origin, createdAt, endedAt = createdAt, shown } of this.#ended.splice(0)) {
      const { phase } = shown;
      const fields = { callId, state: phase.kind, durationMs: endedAt - createdAt };
      if ("error" in phase) this.#logger(origin).warn(fields, phase.error.message);
      else this.#logger(origin).info(fields, "call completed");
    }
  }

  #logger(origin: KnownOrigin): Logger {
    let logger = this.#byOrigin.get(origin);
    if (!logger) {
      const { server, tool } = origin.facts;
      this.#byOrigin.set(origin, (logger = this.#log.child({ server, tool })));
    }
    return logger;
  }
}
