import { size } from "./format.ts";

/** All of a stream's bytes. Past `maxBytes` it stops reading, and throws a reason to quote. */
export async function readBounded(
  stream: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  maxBytes: number,
  subject = "it",
): Promise<Buffer<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let total = 0;
  for await (const chunk of stream) {
    total += chunk.length;
    if (total > maxBytes) throw new RangeError(`${subject} is over ${size(maxBytes)}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, total);
}
