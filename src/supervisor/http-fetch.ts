import { codeOf, messageOf, UserError } from "../common/errors.ts";
import { type Fetch, httpFetch } from "../common/http.ts";
import type { HttpLaunch } from "../config/model.ts";

/** A request that got no HTTP response. `connected` is false if it cannot have reached the server. */
export class NetworkError extends UserError {
  readonly connected: boolean;

  constructor(server: string, url: URL, error: unknown) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    const reason = messageOf(cause) || codeOf(cause);
    super("unreachable", `Cannot reach ${server} at ${url.host}: ${reason}.`, {
      hint: "Check that it is up, and its URL, your network and your proxy settings.",
      cause,
    });
    this.connected = !neverConnected(cause);
  }
}

const BEFORE_ANY_BYTE = /^UND_ERR_CONNECT_TIMEOUT$|CERT|^UNABLE_TO_VERIFY|^ERR_SSL_WRONG_VERSION/;

function neverConnected(cause: unknown): boolean {
  if (cause instanceof AggregateError) return cause.errors.every(neverConnected);
  const { syscall } = cause as { syscall?: string };
  return (
    syscall === "connect" || syscall === "getaddrinfo" || BEFORE_ANY_BYTE.test(codeOf(cause) ?? "")
  );
}

/** Fetches from one server, with the entry's headers, which no other origin ever gets. */
export function serverFetch(server: string, launch: HttpLaunch): Fetch {
  const { origin } = new URL(launch.url);
  return async (target, init) => {
    const url = new URL(target);
    const headers = new Headers(url.origin === origin ? launch.headers : undefined);
    for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
    try {
      return await httpFetch(url, { ...init, headers: [...headers], redirect: "manual" });
    } catch (error) {
      throw init?.signal?.aborted ? error : new NetworkError(server, url, error);
    }
  };
}
