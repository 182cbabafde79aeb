import type { Secrets } from "../auth/secrets.ts";
import type { Config } from "../config/config.ts";
import type { Entry, Problem } from "../ipc/shapes/entry.ts";
import type { Verdict } from "./detect.ts";
import type { Whereabouts } from "./locations.ts";

export interface Deps {
  config: Config;
  secrets: Secrets;
  /** A keyed hash, by which an entry is known again without its secrets being kept. */
  fingerprint: (text: string) => string;
}

/** The file that an entry stands in. */
export interface Origin extends Verdict {
  file: string;
  caller: Whereabouts;
  /** The project that the entry is for. */
  project: string | undefined;
  /** The file came with that project, from whoever wrote it. */
  shared: boolean;
}

/** A host's entry in our terms. It still holds its literal secrets. */
export interface Converted {
  entry: Entry;
  /** How the host wrote the variables that we write otherwise. */
  spellings: ReadonlyMap<string, string>;
  /** The editor's prompts, each with the secret that stands in for it. */
  inputs: ReadonlyMap<string, string>;
  /** What it did in its host and can't do here. */
  lacks: string[];
  notes: string[];
}

export interface Candidate extends Converted {
  id: string;
  origin: Origin;
  /** Where it stands in its file. */
  path: string[];
}

export interface Findings {
  candidates: Candidate[];
  problems: Problem[];
  skipped: Problem[];
  files: Pick<Origin, "file" | "host">[];
}
