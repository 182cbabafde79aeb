import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { MIB } from "./limits.ts";

export interface ProcessInfo {
  pid: number;
  group: number;
  /** When it started, in the system's own terms. With the pid it names one process for good. */
  birth: string;
  residentBytes: number;
  /** The value of the environment variable that was asked for. */
  value: string | undefined;
}

/** Every living process, each with the value it was started with for `variable`. */
export function processesWith(variable?: string): ProcessInfo[] {
  if (process.platform !== "linux") return fromPs(["-A"], variable);
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => fromProc(Number(pid), variable) ?? []);
}

export function processInfo(pid: number): ProcessInfo | undefined {
  if (process.platform === "linux") return fromProc(pid);
  return signal(pid, 0) ? fromPs(["-p", String(pid)])[0] : undefined;
}

/** Signals a process, or a group by its negative id. False if it is gone. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

const PAGE_BYTES = 4096;

function fromProc(pid: number, variable?: string): ProcessInfo | undefined {
  const stat = readProc(pid, "stat");
  // The fields after the command's name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z") return undefined;
  const assignments = variable === undefined ? [] : readProc(pid, "environ").split("\0");
  return {
    pid,
    group: Number(fields[2]),
    birth: fields[19] ?? "",
    residentBytes: Number(fields[21]) * PAGE_BYTES,
    value: valueOf(variable, assignments),
  };
}

function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return ""; // It has just ended, or it is another user's.
  }
}

function fromPs(selection: string[], variable?: string): ProcessInfo[] {
  const columns = "pid=,pgid=,rss=,state=,lstart=,command=";
  const flags = [...selection, variable === undefined ? "-ww" : "-wwE", "-o", columns];
  const options = {
    encoding: "utf8",
    env: { LC_ALL: "C", TZ: "UTC" },
    maxBuffer: 64 * MIB,
  } as const;
  return execFileSync("/bin/ps", flags, options)
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/ +/))
    .filter((words) => !words[3]?.startsWith("Z"))
    .map((words) => ({
      pid: Number(words[0]),
      group: Number(words[1]),
      residentBytes: Number(words[2]) * 1024,
      birth: words.slice(4, 9).join(" "),
      value: valueOf(variable, words.slice(9)),
    }));
}

function valueOf(variable: string | undefined, assignments: string[]): string | undefined {
  const prefix = `${variable}=`;
  return assignments.find((assignment) => assignment.startsWith(prefix))?.slice(prefix.length);
}
