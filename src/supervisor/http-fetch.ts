import { codeOf, messageOf, UserError } from "../common/errors.ts";
import { type Fetch, httpFetch } from "../common/http.ts";
import { tagIntegers, untagIntegers } from "../common/json.ts";
import { MAX_MESSAGE_BYTES, MIB } from "../common/limits.ts";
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

/**
 * Keeps large integers exact on their way through the SDK, which parses and writes the JSON itself.
 * `watch` sees each piece of a response, with the request that it answers.
 */
export function exactFetch(fetch: Fetch, watch: (text: string, request: string) => void): Fetch {
  return async (url, init) => {
    const body = typeof init?.body === "string" ? untagIntegers(init.body) : undefined;
    const response = await fetch(url, { ...init, body });
    if (!response.ok || !response.body) return response;
    const events = response.headers.get("content-type")?.includes("text/event-stream");
    const tag = (text: string): string => {
      watch(text, body ?? "");
      return events ? text.replace(/^data:[^\r\n]*/gm, tagIntegers) : tagIntegers(text);
    };
    const stream = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(byLines(tag));
    return new Response(stream, response);
  };
}

/** Rewrites a text in pieces that end where a line does, so no string or number is cut in two. */
function byLines(rewrite: (lines: string) => string): TransformStream<string, Uint8Array> {
  let partial = "";
  return new TransformStream({
    transform(text, output) {
      const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
      if (end > 0) output.enqueue(Buffer.from(rewrite(partial + text.slice(0, end))));
      partial = end > 0 ? text.slice(end) : partial + text;
      if (partial.length > MAX_MESSAGE_BYTES) {
        output.error(new Error(`a message is over the limit of ${MAX_MESSAGE_BYTES / MIB} MiB`));
      }
    },
    flush(output) {
      if (partial !== "") output.enqueue(Buffer.from(rewrite(partial)));
    },
  });
}
