const MAX_RUNS = 10_000;
/** How long after a restart every run is told of it, where we don't know who used the server. */
const TELL_ALL_MS = 3_600_000;

/** Counts the times that a server lost what it held in memory, and knows who has yet to hear. */
export class Restarts {
  count = 0;

  /** For each run that has called, the count at its last call. */
  readonly #heard = new Map<string | undefined, number>();
  #inherited = false;
  #tellAllUntil = 0;

  /** The server ran under an earlier daemon, whose callers we don't know. */
  inherit(count: number): void {
    this.count = count;
    this.#inherited = true;
  }

  add(): void {
    this.count++;
    if (this.#inherited) this.#tellAllUntil = performance.now() + TELL_ALL_MS;
    this.#inherited = false;
  }

  /** Notes a run's call. True if the server has lost state that this run may have relied on. */
  isNewsTo(run: string | undefined): boolean {
    const heard = this.#heard.get(run);
    if (heard === this.count) return false;
    const [oldest] = this.#heard.keys();
    if (this.#heard.size >= MAX_RUNS) this.#heard.delete(oldest);
    this.#heard.set(run, this.count);
    return heard !== undefined || performance.now() < this.#tellAllUntil;
  }
}
