/**
 * An inverted index over documents numbered from 0. It is our own because MiniSearch adds up all
 * matching terms, so a tool with five synonyms of one word would beat a tool with two of the words.
 */
export class Postings {
  readonly #lists = new Map<string, { documents: number[]; strengths: number[] }>();
  readonly #size: number;

  constructor(size: number) {
    this.#size = size;
  }

  add(document: number, term: string, strength: number): void {
    let list = this.#lists.get(term);
    if (!list) this.#lists.set(term, (list = { documents: [], strengths: [] }));
    list.documents.push(document);
    list.strengths.push(strength);
  }

  /** BM25's inverse document frequency. */
  rarity(term: string): number {
    const count = this.#lists.get(term)?.documents.length ?? 0;
    return Math.log((this.#size + 1) / (count + 0.5));
  }

  /** Each document's score: the sum, over the groups of weighted terms, of its best match in each. */
  score(groups: readonly ReadonlyMap<string, number>[]): Float32Array {
    const scores = new Float32Array(this.#size);
    const best = new Float32Array(this.#size);
    for (const group of groups) {
      best.fill(0);
      for (const [term, weight] of group) {
        const { documents = [], strengths = [] } = this.#lists.get(term) ?? {};
        for (let at = 0; at < documents.length; at++) {
          const document = documents[at]!;
          const gain = weight * strengths[at]! - best[document]!;
          if (gain <= 0) continue;
          best[document]! += gain;
          scores[document]! += gain;
        }
      }
    }
    return scores;
  }
}
