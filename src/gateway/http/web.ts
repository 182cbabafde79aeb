// Between node:http and the SDK's web requests. Its own adapter would round large integers.
import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import { type JsonObject, stringifyJson, untagIntegers } from "../../common/json.ts";
import { MAX_MESSAGE_BYTES } from "../../common/limits.ts";

const deliveries = new WeakMap<Request, Promise<boolean>>();

/** The request without its body, which goes to the SDK already parsed. */
export function webRequest(incoming: IncomingMessage, outgoing: ServerResponse): Request {
  const broken = new AbortController();
  const headers = Object.entries(incoming.headers).map(([k, v]): [string, string] => [
    k,
    String(v),
  ]);
  const request = new Request(`http://127.0.0.1${incoming.url}`, {
    method: incoming.method,
    headers,
    signal: broken.signal,
  });
  const delivery = new Promise<boolean>((resolve) => {
    outgoing.on("close", () => {
      // This also holds on to the request, whose signal follows ours only while it lives.
      if (!outgoing.writableFinished && !request.signal.aborted) broken.abort();
      resolve(outgoing.writableFinished);
    });
  });
  deliveries.set(request, delivery);
  return request;
}

/** Whether the whole response has gone out, once its connection is done with it. */
export const delivered = async (request: Request | undefined): Promise<boolean> =>
  (request && deliveries.get(request)) ?? false;

/** Undefined for a body over the limit. */
export async function readBody(incoming: IncomingMessage): Promise<string | undefined> {
  if (Number(incoming.headers["content-length"]) > MAX_MESSAGE_BYTES) return undefined;
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += part.length) > MAX_MESSAGE_BYTES) return undefined;
    parts.push(part);
  }
  return Buffer.concat(parts).toString();
}

export function jsonResponse(status: number, body: JsonObject, more?: HeadersInit): Response {
  const headers = new Headers(more);
  headers.set("content-type", "application/json");
  return new Response(stringifyJson(body), { status, headers });
}

export async function respond(response: Response, outgoing: ServerResponse): Promise<void> {
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream"))
    return void outgoing.end(untagIntegers(await response.text()));
  outgoing.flushHeaders();
  // The SDK writes each event as one chunk.
  const events = Readable.fromWeb(response.body as ReadableStream, { objectMode: true });
  const decoder = new TextDecoder();
  outgoing.on("close", () => events.destroy());
  const exact = events.map((chunk: Uint8Array) => untagIntegers(decoder.decode(chunk)));
  await pipeline(exact, outgoing).catch(() => {}); // The agent has gone.
}
