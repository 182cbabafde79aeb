// What is a secret in an entry. Showing, logging, importing and exporting all ask here.
import { MASK } from "../common/redactor.ts";
import type { Entry } from "../ipc/shapes/entry.ts";
import { mapFields, type Field } from "./fields.ts";
import { replaceSpans, secretSpans } from "./secret-spans.ts";

export interface Secret {
  /** The text that a reference in its place must give. */
  value: string;
  /** The variable, header, option or parameter it stands under, to name a reference by. May be empty. */
  name: string;
  field: Field;
}

type WithTransport = Pick<Entry, "transport">;

/** The entry with each literal secret replaced: by a mask, or by a reference such as `${secret:X}`. */
export function replaceSecrets<T extends WithTransport>(
  entry: T,
  replace: (secret: Secret) => string,
): T {
  const args = entry.transport.type === "stdio" ? entry.transport.args : [];
  const transport = mapFields(entry.transport, (text, field) => {
    const label =
      typeof field.key === "number" ? optionOf(args[field.key - 1], text) : (field.key ?? "");
    return replaceSpans(text, secretSpans(text, label), ({ start, end, name }) => {
      const value = text.slice(start, end).replaceAll("$${", "${");
      return replace({ value, name: name || label, field });
    });
  });
  return { ...entry, transport };
}

export const maskEntry = (entry: Entry): Entry => replaceSecrets(entry, () => MASK);

export function secretsIn(entry: WithTransport): Secret[] {
  const secrets: Secret[] = [];
  replaceSecrets(entry, (secret) => {
    secrets.push(secret);
    return MASK;
  });
  return secrets;
}

/** The option whose value `argument` is, going by the argument before it. */
export function optionOf(previous: string | undefined, argument: string): string {
  return previous &&
    /^--?[A-Za-z][\w.-]*$/.test(previous) &&
    !/^(--[a-z]|-[A-Za-z]$)/.test(argument)
    ? previous
    : "";
}
