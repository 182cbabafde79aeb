import { MASK, Redactor } from "../common/redactor.ts";
import { optionOf } from "./secrecy.ts";
import { namedSecretSpans, replaceSpans, secretSpans } from "./secret-spans.ts";

const TOKENS = /"(?:[^"\\\r\n]|\\.)*"?|\/\/[^\r\n]*|\/\*[^]*?(?:\*\/|$)|[^"/]+|\//g;

/** A configuration file's text with its secrets masked: also in comments, and where it is broken. */
export function maskSource(source: string): string {
  const found: string[] = [];
  const mask = (text: string, name?: string): string =>
    replaceSpans(text, secretSpans(text, name), ({ start, end }) => {
      found.push(text.slice(start, end));
      return MASK;
    });

  // Strings are masked by what they hold, as in an entry. The pass after it sees all the rest.
  let previous: string | undefined;
  let between = "";
  const byString = source.replace(TOKENS, (token) => {
    const value = decode(token);
    if (value === undefined) {
      if (!token.startsWith("/")) between += token.trim();
      return token;
    }
    const name = between === ":" ? previous : between === "," ? optionOf(previous, value) : "";
    const masked = mask(value, name);
    [previous, between] = [value, ""];
    return masked === value ? token : JSON.stringify(masked);
  });
  const byText = byString.replace(TOKENS, (token) =>
    decode(token) === undefined ? mask(token) : token,
  );
  const byName = replaceSpans(byText, namedSecretSpans(byText), () => MASK);

  // A comment may repeat a secret with nothing to give it away.
  const redactor = new Redactor();
  redactor.learn(found);
  return redactor.redact(byName);
}

function decode(token: string): string | undefined {
  try {
    return token.startsWith('"') ? (JSON.parse(token) as string) : undefined;
  } catch {
    return undefined;
  }
}
