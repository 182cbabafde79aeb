import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import { errorInfo, UserError } from "../../common/errors.ts";
import { isObject, type JsonObject } from "../../common/json.ts";
import { MAX_JSON_DEPTH } from "../../common/limits.ts";
import { nestsDeeperThan } from "../../common/json-scan.ts";
import { shellWord } from "../../common/shell.ts";
import { usageError } from "../exit-status.ts";
import { isInteractive, reportError } from "../terminal/output.ts";
import { prompt } from "../terminal/prompt.ts";
import { readText } from "./sources.ts";

const HEADER = "// Save and close to apply. A ******** that you leave keeps its secret.\n";

/** Reads an entry that a person wrote, with comments and trailing commas. */
export async function readEntryFile(path: string): Promise<JsonObject> {
  const text = (await readText(path)).replace(/^\uFEFF/, "");
  const name = path === "-" ? "stdin" : path;
  if (nestsDeeperThan(text, MAX_JSON_DEPTH)) {
    throw usageError(`${name} nests deeper than ${MAX_JSON_DEPTH} levels.`, "Give one entry.");
  }
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first && isObject(value)) return value;
  const line = text.slice(0, first?.offset ?? 0).split("\n").length;
  const cause = first ? printParseErrorCode(first.error) : "ObjectExpected";
  const words = cause.replace(/(?<=.)[A-Z]/g, " $&").toLowerCase();
  throw usageError(`${name}, line ${line}: ${words}.`, "Correct the JSON there.");
}

/**
 * Lets the person edit a copy of an entry, and hands it to `save`. Gives undefined if they changed
 * nothing. An edit that is refused stays on disk.
 */
export async function editEntry<T>(
  id: string,
  entry: object,
  save: (edited: JsonObject) => Promise<T>,
): Promise<T | undefined> {
  const editor = process.env.VISUAL || process.env.EDITOR || (isInteractive() && "vi");
  if (!editor) {
    throw usageError(
      "There is no terminal for an editor.",
      "Give the changes as options, or set EDITOR.",
    );
  }
  const dir = mkdtempSync(join(tmpdir(), "mcpkeep-edit-"));
  const file = join(dir, `${id.replace(/[^\w.-]/g, "_")}.jsonc`);
  const original = `${HEADER}${JSON.stringify(entry, undefined, 2)}\n`;
  writeFileSync(file, original, { mode: 0o600 });
  const untouched = async (): Promise<boolean> =>
    (await readText(file).catch(() => undefined)) === original;
  for (;;) {
    try {
      runEditor(editor, file);
      const saved = (await untouched()) ? undefined : await save(await readEntryFile(file));
      rmSync(dir, { recursive: true });
      return saved;
    } catch (error) {
      if (await untouched()) {
        rmSync(dir, { recursive: true });
        throw error;
      }
      const { code, message, hint } = errorInfo(error);
      // No further editing of this copy can settle a clash with someone else's change.
      const asks = isInteractive() && code !== "config_changed";
      if (asks && (await triesAgain(message, hint))) continue;
      const retry = `mcpkeep edit ${shellWord(id)} --from ${shellWord(file)}`;
      throw new UserError(code, asks ? `${id} is unchanged.` : message, {
        hint: `${asks ? "" : `${hint}\n`}Your edit is kept. Apply it with \`${retry}\`.`,
      });
    }
  }
}

async function triesAgain(message: string, hint: string): Promise<boolean> {
  reportError({ message, hint });
  return !/^n/i.test(await prompt("Edit again? [Y/n]").catch(() => "n"));
}

function runEditor(editor: string, file: string): void {
  // Through the shell, as git does it, since EDITOR may hold arguments.
  const { status } = spawnSync("/bin/sh", ["-c", `${editor} "$1"`, "sh", file], {
    stdio: "inherit",
  });
  if (status === 0) return;
  throw new UserError("editor_failed", `The editor "${editor}" did not end well.`, {
    hint: "Check the VISUAL and EDITOR variables.",
  });
}
