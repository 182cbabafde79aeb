import { spawn } from "node:child_process";
import { homedir, userInfo } from "node:os";
import { delimiter, dirname, isAbsolute } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { baseEnvironment, pickVariables } from "../common/environment.ts";
import { signal } from "../common/processes.ts";

type Variables = Record<string, string>;

const WAIT_MS = 5000;
const GIVE_UP_MS = 60_000;
const MAX_OUTPUT_LENGTH = 4_000_000;
const MARK = "_MCPKEEP_ENVIRONMENT_";
const SCRIPT = `printf ${MARK}; /usr/bin/env -0; printf ${MARK}`;
// Keeps oh-my-zsh from asking about updates or starting tmux.
const QUIET = { DISABLE_AUTO_UPDATE: "true", ZSH_TMUX_AUTOSTART: "false" };

let reading: Promise<Variables> | undefined;

/**
 * The variables of the user's login shell over the daemon's own, read once. PATH is the shell's,
 * then the daemon's, then the folder of our Node.
 */
export function loginEnvironment(): Promise<Variables> {
  if (reading) return reading;
  const answer = askShell().then(overOwn, () => overOwn({}));
  // Callers go on without a slow shell, and later ones get its answer after all.
  void answer.then(() => {
    reading = answer;
  });
  return (reading = Promise.race([answer, sleep(WAIT_MS, overOwn({}), { ref: false })]));
}

function overOwn(shell: Variables): Variables {
  const dirs = [shell.PATH, process.env.PATH].flatMap((path) => path?.split(delimiter) ?? []);
  // A relative folder would find programs in whichever project a server runs in.
  const absolute = [...dirs, dirname(process.execPath)].filter(isAbsolute);
  const PATH = [...new Set(absolute)].join(delimiter);
  return { HOME: homedir(), ...pickVariables(process.env), ...shell, PATH };
}

// The shell-env package can't be given an environment or a folder, or be ended when a profile hangs.
function askShell(): Promise<Variables> {
  return new Promise((resolve, reject) => {
    const shell = spawn(process.env.SHELL || userInfo().shell || "/bin/sh", ["-ilc", SCRIPT], {
      cwd: homedir(),
      env: { ...baseEnvironment(process.env), ...QUIET },
      stdio: ["ignore", "pipe", "ignore"],
      detached: true,
    });
    const giveUp = (): void => {
      const running = shell.exitCode === null && shell.signalCode === null;
      if (running && shell.pid !== undefined) signal(-shell.pid, "SIGKILL");
      shell.stdout.destroy();
      reject(new Error("The login shell did not report its environment."));
    };
    const timer = setTimeout(giveUp, GIVE_UP_MS).unref();
    process.once("exit", giveUp);
    shell.on("error", reject).on("close", () => {
      clearTimeout(timer);
      process.off("exit", giveUp);
      giveUp();
    });
    let output = "";
    // An agent that the profile started may hold the pipe open, so the second mark is the end.
    shell.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      const [, listing, rest] = output.split(MARK);
      if (listing !== undefined && rest !== undefined) resolve(parseListing(listing));
      else if (output.length > MAX_OUTPUT_LENGTH) giveUp();
    });
  });
}

function parseListing(listing: string): Variables {
  const assignments = [...listing.matchAll(/(?<=^|\0)([^=\0]+)=([^\0]*)/g)];
  return Object.fromEntries(assignments.map(([, name, value]) => [name, value]));
}
