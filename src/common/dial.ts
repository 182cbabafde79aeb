import { connect, type Socket } from "node:net";
import { codeOf } from "./errors.ts";

const NOBODY_LISTENS = new Set(["ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN"]);

/** Connects to a Unix socket. Gives undefined when nothing listens there. */
export function dial(path: string): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    const socket: Socket = connect(path, () => resolve(socket));
    socket.once("error", (error) => {
      if (NOBODY_LISTENS.has(codeOf(error) ?? "")) resolve(undefined);
      else reject(error);
    });
  });
}
