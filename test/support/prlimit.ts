import { execFileSync, spawnSync } from "node:child_process";

const installed = spawnSync("prlimit", ["--version"]).status === 0;

/** Skips the test where resource limits cannot be set, but never in CI. */
export function needsPrlimit({ skip }) {
  const required = process.env.CI && process.platform === "linux";
  skip(!installed && !required, "prlimit (util-linux) is not installed");
}

/** Sets a running process's soft limit on a resource, such as "fsize" or "data". */
export function prlimit(pid, resource, limit) {
  execFileSync("prlimit", [`--pid=${pid}`, `--${resource}=${limit}:`]);
}
