import { codeOf } from "../common/errors.ts";
import type { Fetch } from "../common/http.ts";
import { type Challenge, challengeOf, joinScopes } from "./challenge.ts";
import { addressOf, type Logins } from "./logins.ts";
import { type Login, loginRequired, type Site } from "./model.ts";
import { isDue, type Renewals } from "./renewals.ts";

export interface BearerDeps {
  logins: Logins;
  renewals: Renewals;
  /** The last refusal at each address, which tells the next login where to go. */
  challenges: Map<string, Challenge>;
  /** The entry sends headers of its own, which may be what the server found wanting. */
  hasHeaders: boolean;
  /** Told of each token before the server sees it. */
  onToken: (token: string) => void;
}

/**
 * Adds a site's login to its requests. It throws only before a request is sent or after the server
 * has refused it, and sends one again only after a 401.
 */
export class Bearer {
  readonly #site: Site;
  readonly #fetch: Fetch;
  readonly #deps: BearerDeps;
  #lastToken: string | undefined;

  constructor(site: Site, fetch: Fetch, deps: BearerDeps) {
    this.#site = site;
    this.#fetch = fetch;
    this.#deps = deps;
  }

  readonly fetch: Fetch = async (url, init) => {
    const site = this.#site;
    if (new URL(url).origin !== new URL(site.url).origin) return this.#fetch(url, init);
    // What is stored may be out of reach, which matters only if the server does want a token.
    let unreadable: unknown;
    let login = await this.#deps.logins.find(site).catch((error: unknown) => {
      if (codeOf(error) !== "invalid_config") throw error;
      return void (unreadable = error);
    });
    for (let retried = false; ; retried = true) {
      login = await this.#fresh(login);
      const response = await this.#fetch(url, this.#withToken(init, login));
      if (response.status === 403) await this.#stepUp(response, login);
      if (response.status !== 401 || !this.#asksForLogin(response, login)) return response;

      void response.body?.cancel().catch(() => {});
      const challenge = challengeOf(response);
      if (challenge) this.#deps.challenges.set(addressOf(site), challenge);
      if (unreadable) throw unreadable;
      if (retried) throw loginRequired(site, "it does not accept the token of the last one");
      login = login?.tokens
        ? await this.#deps.renewals.renew(site, login)
        : await this.#newLogin(challenge);
      if (!login?.tokens) throw loginRequired(site, login && "the last one has ended");
    }
  };

  /** If the issuer is down, the token that we have may still do. */
  async #fresh(login: Login | undefined): Promise<Login | undefined> {
    if (!login?.tokens || !isDue(login.tokens)) return login;
    return this.#deps.renewals.renew(this.#site, login).catch((error: unknown) => {
      if (codeOf(error) === "issuer_unavailable") return login;
      throw error;
    });
  }

  #withToken(init: RequestInit | undefined, login: Login | undefined): RequestInit | undefined {
    const token = login?.tokens?.access;
    if (token === undefined) return init;
    if (token !== this.#lastToken) this.#deps.onToken((this.#lastToken = token));
    const headers = new Headers(init?.headers);
    headers.set("authorization", `Bearer ${token}`);
    return { ...init, headers };
  }

  /** Servers of the 2025-03-26 revision answer a bare 401, as do those that want an API key. */
  #asksForLogin(response: Response, login: Login | undefined): boolean {
    if (login || challengeOf(response)) return true;
    return !response.headers.has("www-authenticate") && !this.#deps.hasHeaders;
  }

  /** One that was made meanwhile, or one that another entry shares. */
  async #newLogin(challenge: Challenge | undefined): Promise<Login | undefined> {
    const { logins } = this.#deps;
    const own = await logins.find(this.#site);
    if (own?.tokens || this.#site.oauth.credentialStoreId === undefined) return own;
    const { discover } = await import("./issuer.ts");
    const found = await discover(this.#site, challenge).catch(() => undefined);
    return found && logins.share(this.#site, found.authority);
  }

  /** Returns if another login would get no more than this one has. */
  async #stepUp(response: Response, login: Login | undefined): Promise<void> {
    const challenge = challengeOf(response);
    if (challenge?.error !== "insufficient_scope") return;
    const granted = joinScopes(login?.tokens?.scope);
    if (joinScopes(granted, challenge.scope) === granted) return;
    void response.body?.cancel().catch(() => {});
    this.#deps.challenges.set(addressOf(this.#site), challenge);
    if (login) {
      await this.#deps.renewals.amend(this.#site, (now) => ({
        ...now,
        stepUp: joinScopes(now.stepUp, challenge.scope),
      }));
    }
    throw loginRequired(this.#site, `this request takes the scope "${challenge.scope}"`);
  }
}
