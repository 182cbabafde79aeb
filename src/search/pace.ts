import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 2;

/** One for all loops, since it is their sum that holds up the process. */
let sliceEnd = 0;

/** A loop that lets the rest of the process have a turn every few milliseconds. */
export async function paced<T>(items: Iterable<T>, work: (item: T) => void): Promise<void> {
  for (const item of items) {
    if (performance.now() > sliceEnd) {
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
    work(item);
  }
}
