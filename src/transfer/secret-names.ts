// Names for the secrets that import and export put in place of literal ones.
import { basename } from "node:path";
import { digestOf } from "../common/digest.ts";
import type { Secret } from "../config/secrecy.ts";
import type { Origin } from "./model.ts";

const word = (text: string): string =>
  text
    .replace(/[^\p{L}\p{N}_-]+/gu, "-")
    .replace(/^-+|-+$/g, "")
    .slice(0, 48)
    .toWellFormed();

/** Two projects may have one folder name. */
const tagged = (label: string, path: string): string =>
  `${word(label) || "project"}-${digestOf(path).slice(0, 6)}`;

export const scopeOf = (project: string | undefined): string =>
  project === undefined ? "imported" : tagged(basename(project), project);

export const secretName = (scope: string, id: string, { name, field }: Secret): string =>
  `${scope}.${word(id) || "server"}.${word(name) || field.group}`;

/** The entries of one file share its prompts. */
export const inputSecret = ({ project, host, file }: Origin, input: string): string =>
  `${project === undefined ? tagged(host ?? "input", file) : scopeOf(project)}.${input}`;

/** `name`, or else `name-2` and so on. */
export function firstFree(name: string, isFree: (name: string) => boolean): string {
  let free = name;
  for (let number = 2; !isFree(free); number++) free = `${name}-${number}`;
  return free;
}
