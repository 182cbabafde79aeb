import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../common/errors.ts";
import type { Home } from "../common/home.ts";
import type { Logger } from "../common/logger.ts";
import type { RawJson } from "../common/raw-json.ts";
import type { Redactor } from "../common/redactor.ts";
import type { ResolvedServer } from "../config/model.ts";
import type { UndoPreview } from "../ipc/methods/undo.ts";
import type { FileReport } from "../ipc/shapes/call.ts";
import type { FileGuard } from "./file-guard.ts";
import { namedPaths } from "./named-paths.ts";
import type { Subject } from "./plan.ts";
import type { Snapshots } from "./snapshots.ts";

const FIRST_PRUNING_MS = 30_000;
const PRUNING_EVERY_MS = 6 * 3_600_000;

interface Dependencies {
  home: Home;
  log: Logger;
}

export const createUndo = (dependencies: Dependencies): Undo => new Undo(dependencies);

/** Snapshots and their undoing. The code for both is loaded with the first call that names a file. */
export class Undo implements FileGuard {
  readonly #dependencies: Dependencies;
  readonly #dir: string;
  #snapshots: Promise<Snapshots> | undefined;
  /** Snapshots run together, but an undo runs alone. */
  readonly #saving = new Set<Promise<unknown>>();
  #undoing: Promise<unknown> = Promise.resolve();

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
    this.#dir = join(dependencies.home.stateDir, "undo");
    const prune = (): void => {
      if (existsSync(this.#dir)) void this.#load().then((snapshots) => snapshots.prune());
    };
    setTimeout(prune, FIRST_PRUNING_MS).unref();
    setInterval(prune, PRUNING_EVERY_MS).unref();
  }

  before(callId: string, args: RawJson, server: ResolvedServer): Promise<FileReport> | undefined {
    const named = namedPaths(args, server);
    if (named.length === 0) return undefined;
    return this.#besideOthers((snapshots) => snapshots.take(callId, named, server));
  }

  after(callId: string, endedAt: number): Promise<FileReport> {
    return this.#besideOthers((snapshots) => snapshots.compare(callId, endedAt));
  }

  async preview(subject: Subject, redactor: Redactor): Promise<UndoPreview> {
    const { previewUndo } = await import("./undoing.ts");
    return previewUndo(await this.#load(), subject, redactor);
  }

  /** `subject` is asked once it is this undo's turn. */
  perform(subject: () => Subject, ownCallId: string): Promise<FileReport> {
    const turn = Promise.all([this.#undoing, ...this.#saving]).then(async () => {
      const { performUndo } = await import("./undoing.ts");
      return performUndo(await this.#load(), subject(), ownCallId);
    });
    this.#undoing = turn.catch(() => {});
    return turn;
  }

  #besideOthers(work: (snapshots: Snapshots) => Promise<FileReport>): Promise<FileReport> {
    const done = this.#undoing
      .then(() => this.#load())
      .then(work)
      .catch((error: unknown) => ({ covered: [], skipped: [{ reason: messageOf(error) }] }))
      .finally(() => this.#saving.delete(done));
    this.#saving.add(done);
    return done;
  }

  #load(): Promise<Snapshots> {
    const { home, log } = this.#dependencies;
    return (this.#snapshots ??= import("./snapshots.ts").then(({ Snapshots }) =>
      Snapshots.load(this.#dir, home, log),
    ));
  }
}
