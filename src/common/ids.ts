// Ids must be unique, not secret. Math.random spares the CLI the time it takes to load node:crypto.
const randomPart = (): string =>
  Math.floor(Math.random() * 36 ** 5)
    .toString(36)
    .padStart(5, "0");

let stem = "";
let stemTime = 0;
let counter = 0;

/** A new id. Later ids sort after earlier ones, which keeps the journal's index cheap to extend. */
export function newId(prefix: string): string {
  const now = Date.now();
  if (now !== stemTime) {
    stem = now.toString(36).padStart(9, "0") + randomPart() + randomPart();
    stemTime = now;
    counter = 0;
  }
  return `${prefix}_${stem}${(counter++).toString(36)}`;
}

export const CALL_ID_PREFIX = "c";
export const newCallId = (): string => newId(CALL_ID_PREFIX);
