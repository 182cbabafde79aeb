import { type Bytes, fromBytes } from "../common/bytes.ts";
import { replaceMember, scan } from "../common/json-scan.ts";
import { parseJson } from "../common/json.ts";
import type { Codec } from "../ipc/channel.ts";
import { Client } from "../ipc/client.ts";
import type { Call } from "../ipc/shapes/call.ts";
import { lineOf, Verbatim } from "./verbatim.ts";

const RESULT_OF_CALL = ["result", "result"];

/** The typed client, except that any param may be a `Verbatim` and that a call's result is one. */
export class Daemon extends Client {
  protected override readonly codec: Codec = { encoding: "bytes", write: lineOf, read };
}

export const resultOf = (call: Call): Verbatim | undefined => call.result as Verbatim | undefined;

function read(line: string): unknown {
  const found = scan(line, RESULT_OF_CALL);
  if (found.end === 0) return parseJson(fromBytes(line));
  const response = parseJson(fromBytes(replaceMember(line, found, "0")));
  (response as { result: { result: unknown } }).result.result = new Verbatim(
    line.slice(found.start, found.end).trim() as Bytes,
  );
  return response;
}
