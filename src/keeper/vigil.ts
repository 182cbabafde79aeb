import { availableParallelism } from "node:os";

const VIGIL_MS = 0.25;
/** With one core, staying awake would only keep the server from running. */
const WORTHWHILE = availableParallelism() > 1;

/**
 * Keeps the event loop awake while a quick server works on a lone message. Waking a sleeping core
 * takes longer than all that the keeper does for a call. A server that was slower last time gets none.
 */
export class Vigil {
  #writtenAt = 0;
  #unanswered = 0;
  #quick = false;

  wrote(): void {
    if (this.#unanswered++ > 0) return;
    this.#writtenAt = performance.now();
    if (this.#quick && WORTHWHILE) setImmediate(this.#stayAwake);
  }

  heard(): void {
    this.#quick = this.#expectsReply();
    this.#unanswered = 0;
  }

  #expectsReply(): boolean {
    return this.#unanswered === 1 && performance.now() - this.#writtenAt < VIGIL_MS;
  }

  readonly #stayAwake = (): void => {
    if (this.#expectsReply()) setImmediate(this.#stayAwake);
  };
}
