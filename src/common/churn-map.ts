const RENEW_AFTER_DELETIONS = 1024;

/**
 * A map whose entries come and go by the thousand. In V8 each table that a Map outgrows points to
 * the next, so once one is old, every later entry survives into the old generation. A new Map now
 * and then cuts that chain, which makes a young collection about eight times cheaper.
 */
export class ChurnMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deletions = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): void {
    this.#map.delete(key);
    if (++this.#deletions < RENEW_AFTER_DELETIONS + this.#map.size) return;
    this.#map = new Map(this.#map);
    this.#deletions = 0;
  }

  /** Without a copy, for a loop that deletes nothing. */
  [Symbol.iterator](): Iterator<[Key, Value]> {
    return this.#map.entries();
  }

  values(): Value[] {
    return [...this.#map.values()];
  }
}
