import * as z from "zod";
import { tryParseJson } from "../common/json.ts";
import { MIB } from "../common/limits.ts";
import { editText, FileError, readText } from "../config/text-file.ts";

const VERSION = 1;
const MAX_BYTES = 64 * MIB;

const item = z.object({
  name: z.string(),
  updatedAt: z.number(),
  /** The keychain's key that `value` is encrypted with. Without one, it is the plain value. */
  keyId: z.string().optional(),
  value: z.string(),
});

const contents = z.object({
  version: z.literal(VERSION),
  store: z.enum(["keychain", "file"]),
  /** The key for new values. */
  keyId: z.string().optional(),
  items: z.array(item),
});

export type Item = z.output<typeof item>;
export type Contents = Omit<z.output<typeof contents>, "items"> & { items: Map<string, Item> };

/** The vault on disk. A damaged or newer file is never overwritten. */
export class VaultFile {
  readonly path: string;
  #contents: Contents | undefined;

  constructor(path: string) {
    this.path = path;
  }

  /** Read once, as only the daemon writes the file. */
  get contents(): Contents {
    return (this.#contents ??= this.#parse(readText(this.path, MAX_BYTES)));
  }

  /** Returns once the change is on disk, whole. */
  update(change: (contents: Contents) => void): void {
    let changed: Contents | undefined;
    const rewrite = (before: string | undefined): string => {
      change((changed = this.#parse(before)));
      const after = JSON.stringify({ ...changed, items: [...changed.items.values()] }, null, 2);
      if (Buffer.byteLength(after) < MAX_BYTES) return `${after}\n`;
      const reason = `It would grow past ${MAX_BYTES / MIB} MiB.`;
      throw new FileError(this.path, reason, "Remove secrets with `mcpkeep secret remove`.");
    };
    editText(this.path, rewrite, MAX_BYTES);
    this.#contents = changed;
  }

  #parse(text: string | undefined): Contents {
    if (text === undefined) return { version: VERSION, store: "keychain", items: new Map() };
    const json = tryParseJson(text);
    const { data } = contents.safeParse(json);
    if (data) return { ...data, items: new Map(data.items.map((each) => [each.name, each])) };
    if (z.object({ version: z.int().gt(VERSION) }).safeParse(json).success) {
      throw new FileError(this.path, "A newer mcpkeep wrote it.", "Update mcpkeep.");
    }
    const hint = "Restore it from a backup, or move it away and set your secrets and log in again.";
    throw new FileError(this.path, "It is damaged.", hint);
  }
}
