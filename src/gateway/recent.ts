/** A map that keeps only the entries that were set last. */
export class Recent<Key, Value> extends Map<Key, Value> {
  readonly #limit: number;

  constructor(limit: number) {
    super();
    this.#limit = limit;
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    if (this.size >= this.#limit) this.delete(this.keys().next().value as Key);
    return super.set(key, value);
  }
}
