import type { Command } from "commander";
import { dial } from "../../common/dial.ts";
import { codeOf, errorInfo, UserError } from "../../common/errors.ts";
import { AREAS, type Finding } from "../../common/finding.ts";
import { type Home, locateHome, requireOwnRunDir } from "../../common/home.ts";
import { VERSION } from "../../common/package.ts";
import { checkPermissions, checkService } from "../../service/checks.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-status.ts";
import { count } from "../terminal/format.ts";
import type { Lines } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { dim, green, indent, red, yellow } from "../terminal/text.ts";

const ANSWER_LIMIT_MS = 10_000;
const LEVEL_STYLES = { ok: green, warning: yellow, error: red };
const MARGIN = 21;

export function register(program: Command, context: Context): void {
  program
    .command("doctor")
    .description("check the setup, and say how to fix what is wrong")
    .action(async () => {
      const findings = await withProgress("Checking", () => examine(context));
      findings.sort((a, b) => AREAS.indexOf(a.area) - AREAS.indexOf(b.area));
      if (findings.some(({ level }) => level === "error")) process.exitCode = EXIT.failed;
      context.show({ findings }, () => findingLines(findings));
    });
}

async function examine(context: Context): Promise<Finding[]> {
  const home = locateHome();
  try {
    await refuseIfStuck(home);
    const { client } = context;
    const { findings } = await client.request("doctor.run");
    const version = client.session?.version;
    if (version === VERSION) return findings;
    const message = `The daemon is version ${version}, and this command is ${VERSION}.`;
    const fix = "Run `mcpkeep restart`, which keeps the servers and their calls.";
    return [...findings, { area: "daemon", level: "warning", message, fix }];
  } catch (error) {
    if (codeOf(error) === "forbidden" || codeOf(error) === "usage") throw error;
    const { message, hint: fix } = errorInfo(error);
    return [
      { area: "daemon", level: "error", message, fix },
      {
        area: "config",
        level: "warning",
        message: "Servers, secrets and logins are not checked without a daemon.",
        fix: "Fix the daemon, and run `mcpkeep doctor` again.",
      },
      ...checkPermissions(home),
      ...(await checkService(home)),
    ];
  }
}

/** A daemon that is stuck still accepts connections, and a client would wait for it for ever. */
async function refuseIfStuck(home: Home): Promise<void> {
  requireOwnRunDir(home);
  const socket = await dial(home.socket);
  if (!socket) return;
  socket.setTimeout(ANSWER_LIMIT_MS).write('{"jsonrpc":"2.0","id":1,"method":"daemon.status"}\n');
  const stuck = await new Promise<boolean>((resolve) => {
    socket.on("timeout", () => resolve(true));
    for (const event of ["data", "close"]) socket.on(event, () => resolve(false));
  });
  socket.destroy();
  if (!stuck) return;
  throw new UserError("daemon_unreachable", "The daemon runs, but does not answer.", {
    hint: "End it with `kill -9 PID`, using the last `pid` in `mcpkeep logs --json`. Its servers are kept.",
  });
}

function findingLines(findings: Finding[]): Lines {
  const tally = (["error", "warning"] as const)
    .map((level) => [findings.filter((finding) => finding.level === level).length, level] as const)
    .filter(([amount]) => amount > 0)
    .map(([amount, level]) => count(amount, level));
  return [
    findings.map(({ area, level, message, fix }) => [
      LEVEL_STYLES[level](level.padEnd(8)) +
        area.padEnd(MARGIN - 8) +
        indent(message, MARGIN).trimStart(),
      fix && indent(`${dim("fix:")} ${fix}`, MARGIN),
    ]),
    "",
    tally.length > 0 ? `${tally.join(" and ")}.` : "All is well.",
  ];
}
