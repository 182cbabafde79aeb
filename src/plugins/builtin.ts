import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../common/errors.ts";
import type { Home } from "../common/home.ts";
import { packageFile } from "../common/package.ts";
import { shellWord } from "../common/shell.ts";
import { withTilde } from "../common/tilde.ts";
import type { ReadOnlySpace } from "../config/model.ts";
import { editText } from "../config/text-file.ts";
import { escapeTemplate } from "../config/variables.ts";
import { entry, type Problem } from "../ipc/shapes/entry.ts";
import type { Tool } from "../ipc/shapes/server.ts";

const BROWSER = "chrome-devtools";

/** What a built-in server offers, as the build found it. */
interface Offer {
  instructions?: string;
  tools: Tool[];
}

/** The servers that ship with the package. */
export class Builtin implements ReadOnlySpace {
  readonly space = "builtin";
  readonly #starter: string;
  #offer: Offer | undefined;

  constructor(home: Home) {
    this.#starter = join(home.stateDir, `${BROWSER}.sh`);
  }

  /**
   * The paths of Node and of this package change with upgrades. The entry names a script that each
   * daemon brings up to date, so neither a copy of the entry nor a running browser is affected.
   */
  load(): ReturnType<ReadOnlySpace["load"]> {
    const file = packageFile(`builtin/${BROWSER}.mjs`);
    const script = `exec ${shellWord(process.execPath)} ${shellWord(file)} "$@"\n`;
    const problems: Problem[] = [];
    try {
      editText(this.#starter, () => script);
    } catch (error) {
      problems.push({ file: this.#starter, server: BROWSER, message: messageOf(error) });
    }
    const browser = entry.parse({
      isolation: "run",
      transport: {
        type: "stdio",
        command: "/bin/sh",
        // With `~`, a copy in a project's files also works for the others who use it.
        args: [escapeTemplate(withTilde(this.#starter)), "${privateDir}"],
        envPassthrough: ["CHROME_PATH"],
        stderr: "pipe",
      },
    });
    return { servers: [{ id: BROWSER, file, entry: browser }], problems };
  }

  /** Lets a built-in server be listed and searched without ever starting it. */
  offerOf({ space }: { space: string }): Offer | undefined {
    if (space !== this.space) return undefined;
    const file = packageFile(`dist/${BROWSER}.json`);
    return (this.#offer ??= JSON.parse(readFileSync(file, "utf8")) as Offer);
  }
}
