import type { Socket } from "node:net";
import { ChurnMap } from "../common/churn-map.ts";
import { UserError } from "../common/errors.ts";
import { parseJson, stringifyJson } from "../common/json.ts";
import { type LineEncoding, LineWriter, readLines } from "../common/lines.ts";

export interface ChannelListener {
  notification(method: string, params: unknown): void;
  closed(): void;
}

/** How messages become lines, and lines messages. */
export interface Codec {
  encoding: LineEncoding;
  write(message: unknown): string;
  read(line: string): unknown;
}

const VALUES: Codec = {
  encoding: "utf8",
  write: (message) => stringifyJson(message),
  read: parseJson,
};

type Message =
  | { method: string; params: unknown }
  | { id: number; result: unknown }
  | { id: number; error: { message: string; data: { code: string; hint: string } } };

interface Pending {
  method: string;
  resolve: (result: unknown) => void;
  reject: (error: UserError) => void;
}

/** One connection to the daemon. A request fails with `connection_lost` when it closes. */
export class Channel {
  readonly #socket: Socket;
  readonly #codec: Codec;
  readonly #writer: LineWriter;
  readonly #pending = new ChurnMap<number, Pending>();
  #nextId = 1;
  #closed = false;

  constructor(socket: Socket, listener: ChannelListener, codec = VALUES) {
    this.#socket = socket;
    this.#codec = codec;
    this.#writer = new LineWriter(socket, codec.encoding);
    const receive = (line: string): void => {
      // A daemon that was killed while writing leaves half a line.
      if (socket.readableEnded) return;
      const message = codec.read(line) as Message;
      if ("method" in message) return listener.notification(message.method, message.params);
      const pending = this.#pending.get(message.id);
      this.#pending.delete(message.id);
      if ("result" in message) return pending?.resolve(message.result);
      pending?.reject(UserError.from({ ...message.error.data, message: message.error.message }));
    };
    readLines(socket, receive, { encoding: codec.encoding, maxBytes: Infinity });
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      this.#closed = true;
      for (const { method, reject } of this.#pending.values()) reject(connectionLost(method));
      listener.closed();
    });
  }

  request(method: string, params: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw connectionLost(method);
      const id = this.#nextId++;
      this.#writer.write(this.#codec.write({ jsonrpc: "2.0", id, method, params }));
      this.#pending.set(id, { method, resolve, reject });
    });
  }

  close(): void {
    this.#socket.destroy();
  }
}

const connectionLost = (method: string): UserError =>
  new UserError("connection_lost", `The daemon went away during ${method}.`, {
    hint: "Check whether it took effect, then try again.",
  });
