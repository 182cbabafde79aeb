import { createReadStream, fstatSync } from "node:fs";
import { homedir } from "node:os";
import type { Readable } from "node:stream";
import { codeOf, messageOf } from "../../common/errors.ts";
import { MAX_MESSAGE_BYTES, MIB } from "../../common/limits.ts";
import { usageError } from "../exit-status.ts";

const nameOf = (path: string): string => (path === "-" ? "stdin" : path);

/** The text of a file, or of stdin for "-", exactly as it stands. */
export async function readText(path: string, hint = "Check the file's path."): Promise<string> {
  const stream = path === "-" ? process.stdin : createReadStream(path.replace(/^~(?=\/)/, homedir));
  const bytes = await readBounded(stream).catch((error: unknown) => {
    const cause = codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw usageError(`Cannot read ${nameOf(path)}: ${cause}.`, hint);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw usageError(
      `Cannot read ${nameOf(path)}: it is not UTF-8 text.`,
      "Save it as UTF-8; or, for binary data, pass its base64.",
    );
  }
}

async function readBounded(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_MESSAGE_BYTES) throw new Error(`it is over ${MAX_MESSAGE_BYTES / MIB} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/**
 * Whether there is something to read on stdin. Agents and CI jobs hand down a pipe that nobody will
 * ever write to or close, so a pipe gets only a while to speak: `patienceMs` if a shell could have made it.
 */
export async function probeStdin(patienceMs: number): Promise<"none" | "ready" | "silent"> {
  const stats = fstatSync(0);
  if (stats.isFile()) return "ready";
  if (!stats.isFIFO() && !stats.isSocket()) return "none";
  const spoke = await new Promise<boolean>((resolve) => {
    // Through setImmediate, so that input which is already there wins over a late timer.
    const timer = setTimeout(() => setImmediate(resolve, false), stats.isFIFO() ? patienceMs : 0);
    process.stdin.once("readable", () => {
      clearTimeout(timer);
      resolve(true);
    });
  });
  if (spoke) return process.stdin.readableLength > 0 ? "ready" : "none";
  process.stdin.destroy();
  return stats.isFIFO() ? "silent" : "none";
}
