/**
 * UTF-8 text that has not been decoded: a string with one character for each byte. JSON's syntax
 * reads the same in it, so a payload can be checked, cut and passed on at the speed of a copy.
 */
export type Bytes = string & { readonly undecoded: true };

const NON_ASCII = /[\u0080-\uffff]/;

export const isAscii = (text: string): boolean => !NON_ASCII.test(text);

export function toBytes(text: string): Bytes {
  return (isAscii(text) ? text : Buffer.from(text).toString("latin1")) as Bytes;
}

export function fromBytes(bytes: string): string {
  return isAscii(bytes) ? bytes : Buffer.from(bytes, "latin1").toString();
}
