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
 * Keeps large integers exact on their way through the SDK, which parses and writes the JSON itself,
 * and bounds what it reads. `watch` is told of each request that gets an event stream, and gives
 * the function that sees its lines.
 */
export function exactFetch(
  fetch: Fetch,
  watch: (request: string) => (lines: string) => void,
): Fetch {
  return async (url, init) => {
    const body = typeof init?.body === "string" ? untagIntegers(init.body) : undefined;
    const response = await fetch(url, { ...init, body });
    if (!response.body) return response;
    const isStream =
      response.ok && response.headers.get("content-type")?.includes("text/event-stream");
    const see = isStream ? watch(body ?? "") : undefined;
    const tag = (lines: string): string => {
      see?.(lines);
      if (see) return lines.replace(/^data:[^\r\n]*/gm, tagIntegers);
      return response.ok ? tagIntegers(lines) : lines;
    };
    const text = response.body.pipeThrough(new TextDecoderStream());
    return new Response(text.pipeThrough(byLines(tag, see !== undefined)), response);
  };
}

const END_OF_EVENT = /(^|\n)\r?\n|\r\r/;

/** Rewrites a text in pieces that end where a line does, so no string or number is cut in two. */
function byLines(
  rewrite: (lines: string) => string,
  isStream: boolean,
): TransformStream<string, Uint8Array> {
  let partial = "";
  let messageLength = 0;
  return new TransformStream({
    transform(text, output) {
      const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
      const lines = end > 0 ? partial + text.slice(0, end) : "";
      partial = end > 0 ? text.slice(end) : partial + text;
      messageLength =
        isStream && END_OF_EVENT.test(lines) ? partial.length : messageLength + text.length;
      if (messageLength > MAX_MESSAGE_BYTES) {
        output.error(new Error(`a message is over the limit of ${MAX_MESSAGE_BYTES / MIB} MiB`));
      } else if (lines !== "") output.enqueue(Buffer.from(rewrite(lines)));
    },
    flush(output) {
      if (partial !== "") output.enqueue(Buffer.from(rewrite(partial)));
    },
  });
}
