import type { Socket } from "node:net";
import { JSONRPCClient, type JSONRPCResponse } from "json-rpc-2.0";
import { UserError } from "../common/errors.ts";
import { parseJson, stringifyJson } from "../common/json.ts";
import { LineWriter, readLines } from "../common/lines.ts";

export interface ChannelListener {
  notification(method: string, params: unknown): void;
  closed(): void;
}

/** One connection to the daemon. A request fails with `connection_lost` when it closes. */
export class Channel {
  readonly #socket: Socket;
  readonly #rpc: JSONRPCClient;
  #nextId = 1;
  #closed = false;

  constructor(socket: Socket, listener: ChannelListener) {
    const writer = new LineWriter(socket);
    this.#socket = socket;
    this.#rpc = new JSONRPCClient((request: unknown) => writer.write(stringifyJson(request)));
    const receive = (line: string): void => {
      // A daemon that was killed while writing leaves half a line.
      if (socket.readableEnded) return;
      const message = parseJson(line) as JSONRPCResponse | { method: string; params: unknown };
      if ("method" in message) listener.notification(message.method, message.params);
      else this.#rpc.receive(message);
    };
    readLines(socket, receive, { maxBytes: Infinity });
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      this.#closed = true;
      this.#rpc.rejectAllPendingRequests("");
      listener.closed();
    });
  }

  async request(method: string, params: unknown): Promise<unknown> {
    const response = this.#closed
      ? undefined
      : await this.#rpc.requestAdvanced({ jsonrpc: "2.0", id: this.#nextId++, method, params });
    if (response && !response.error) return response.result;
    const data = response?.error.data as { code: string; hint: string } | undefined;
    if (response && data) throw new UserError(data.code, response.error.message, data);
    if (!this.#closed) throw new TypeError(response?.error.message);
    throw new UserError("connection_lost", `The daemon went away during ${method}.`, {
      hint: "Check whether it took effect, then try again.",
    });
  }

  close(): void {
    this.#socket.destroy();
  }
}
