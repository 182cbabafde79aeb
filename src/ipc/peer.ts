import type { Socket } from "node:net";
import { type Bytes, toBytes } from "../common/bytes.ts";
import { stringifyJson } from "../common/json.ts";
import { MIB } from "../common/limits.ts";
import { LineWriter } from "../common/lines.ts";

const MAX_OPEN_REQUESTS = 20_000;
/** Past this much unread output a client gets no events, and we read no more of its requests. */
const CONGESTED_BYTES = 8 * MIB;
/** Past this much it is disconnected. Its calls go on, and their outcomes are in the journal. */
const HOPELESS_BYTES = 512 * MIB;
const PROBE_MS = 1000;

/** One client's connection, as the daemon sees it. A client that doesn't read holds up only itself. */
export class Peer {
  /** Keeps the connection open after the client has sent all that it will. */
  subscribed = false;
  onDrain: (() => void) | undefined;

  readonly #socket: Socket;
  readonly #writer: LineWriter;
  #openRequests = 0;
  #paused = false;

  constructor(socket: Socket) {
    this.#socket = socket;
    this.#writer = new LineWriter(socket, "bytes");
    socket.on("error", () => socket.destroy());
    socket.on("drain", () => {
      this.#regulate();
      this.onDrain?.();
    });
  }

  get congested(): boolean {
    return this.#writer.backlog > CONGESTED_BYTES;
  }

  notify(method: string, params: unknown): void {
    this.#writer.write(toBytes(stringifyJson({ jsonrpc: "2.0", method, params })));
  }

  requestBegan(): void {
    if (++this.#openRequests >= MAX_OPEN_REQUESTS) this.#regulate();
  }

  /** A notification has no response. */
  requestEnded(response: Bytes | undefined): void {
    this.#openRequests--;
    if (response !== undefined) this.#writer.write(response);
    if (this.#paused || this.congested) this.#regulate();
    if (this.#socket.readableEnded) this.#closeIfDone();
  }

  /** `echo … | socat` ends its input and still wants its replies. A client that is gone looks alike. */
  inputEnded(): void {
    const probe = (): void => {
      this.#closeIfDone();
      if (!this.#socket.writable) return;
      this.#socket.write(""); // Fails only if the other side is closed for good.
      setTimeout(probe, PROBE_MS).unref();
    };
    probe();
  }

  /** Resolves once what was written has gone out. */
  close(): Promise<void> {
    this.#writer.flush();
    return new Promise((resolve) => this.#socket.end(resolve));
  }

  #closeIfDone(): void {
    if (this.#openRequests === 0 && !this.subscribed) void this.close();
  }

  #regulate(): void {
    if (this.#writer.backlog > HOPELESS_BYTES) this.#socket.destroy();
    this.#paused = this.congested || this.#openRequests >= MAX_OPEN_REQUESTS;
    if (this.#paused) this.#socket.pause();
    else this.#socket.resume();
  }
}
