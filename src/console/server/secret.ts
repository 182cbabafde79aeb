import { randomBytes, timingSafeEqual } from "node:crypto";

const newToken = (): string => randomBytes(32).toString("base64url");

function matches(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

/** The secret of one launch. */
export class Secret {
  readonly value = newToken();
  /**
   * Buys the secret once. It is what we hand to a browser, whose command line other users of the
   * machine can read for as long as it runs.
   */
  readonly ticket = newToken();
  #redeemed = false;

  accepts(given: string): boolean {
    return matches(given, this.value);
  }

  redeem(given: string): string | undefined {
    if (this.#redeemed || !matches(given, this.ticket)) return undefined;
    this.#redeemed = true;
    return this.value;
  }
}
