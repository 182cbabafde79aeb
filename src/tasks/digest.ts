import { createHash } from "node:crypto";
import { isObject, stringifyJson } from "../common/json.ts";

/** Equal for equal JSON values, whatever their spacing and the order of their members. */
export function digestOf(value: unknown): string {
  return createHash("sha256")
    .update(stringifyJson(sorted(value)))
    .digest("base64url")
    .slice(0, 27);
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sorted(value[key])]));
}
