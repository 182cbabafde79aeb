import { type Command, Option } from "commander";
import type { Params, Result } from "../../ipc/methods/index.ts";
import { HOST_IDS, type HostId } from "../../ipc/shapes/hosts.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-status.ts";
import { spaceOption } from "../input/options.ts";
import { count, shortPath } from "../terminal/format.ts";
import { note, print, reportError } from "../terminal/output.ts";
import { agrees, confirm } from "../terminal/prompt.ts";
import { pendingTrustLines } from "../views/definitions.ts";
import * as views from "../views/transfer.ts";

interface ImportOptions {
  dryRun?: boolean;
  as?: HostId;
  yes?: boolean;
}

interface ConnectOptions {
  print?: boolean;
  switchOff?: boolean;
  yes?: boolean;
}

const CLIENTS = `\nClients: ${HOST_IDS.join(", ")}`;

export function register(program: Command, context: Context): void {
  program
    .command("import")
    .description("copy in the servers of your other MCP clients")
    .argument("[client|file]", "without one, every client that is found")
    .option("--dry-run", "show what would be added, and change nothing")
    .addOption(new Option("--as <client>", "read the file as this client would").choices(HOST_IDS))
    .option("-y, --yes", "ask nothing, and trust the servers that came with a project")
    .addHelpText("after", CLIENTS)
    .action((from: string | undefined, options: ImportOptions) =>
      runImport(context, from, options),
    );

  program
    .command("export")
    .description("write your servers and roles to a folder, without secrets")
    .argument("<dir>")
    .addOption(spaceOption("only this space (default: all that is in force here)"))
    .option("--force", "overwrite files that differ")
    .action(async (dir: string, options: Omit<Params<"config.export">, "dir">) => {
      const report = await context.client.request("config.export", { dir, ...options });
      context.show(report, views.exportLines);
    });

  program
    .command("connect")
    .description("add mcpkeep to an MCP client's configuration")
    .argument("<client>")
    .option("--print", "only print what to add")
    .option("--switch-off", "switch off there the servers that were imported")
    .option("--no-switch-off", "leave them on, and don't ask")
    .option("-y, --yes", "agree to that without being asked")
    .addHelpText("after", CLIENTS)
    .action((client: string, options: ConnectOptions) => runConnect(context, client, options));
}

async function runImport(
  context: Context,
  from: string | undefined,
  { dryRun = false, as: dialect, yes }: ImportOptions,
): Promise<void> {
  const request = (dry: boolean): Promise<Result<"config.import">> =>
    context.client.request("config.import", { from, dialect, dryRun: dry });
  const preview = !dryRun && !yes && context.canAsk ? await request(true) : undefined;
  const asked = preview !== undefined && views.newIn(preview).length > 0;
  if (asked) {
    note([views.importLines(preview), ""]);
    await confirm(`Import ${count(views.newIn(preview).length, "server")}?`, {});
  }

  const report = await request(dryRun);
  const all = views.allOf(report);
  const anyHeld = all.some(({ status }) => status === "held");
  if (!context.json) {
    print([(!asked || anyHeld) && views.importLines(report), views.importSummary(report, dryRun)]);
  }
  if (!dryRun) await review(context, all, yes);
  context.show(report, () => false);
  if (report.error) reportError(report.error);
  if (anyHeld) process.exitCode = EXIT.failed;
  // Nothing but a file that can't be read. A dry run has done its job by saying so.
  else if (!dryRun && report.files.length === 0 && report.problems.length > 0) {
    process.exitCode = EXIT.usage;
  }
}

/** What came with a project is shown in full before it is trusted, or else left waiting. */
async function review(context: Context, all: views.Imported[], yes = false): Promise<void> {
  const waiting = all.filter(({ needsTrust }) => needsTrust);
  for (const workspace of new Set(waiting.flatMap((each) => each.workspace ?? []))) {
    const own = waiting.filter((each) => each.workspace === workspace && each.status === "added");
    if (own.length > 0 && (yes || context.canAsk)) {
      const ids = own.map(({ id }) => id);
      const client = context.newClient({ workspace });
      const pending = await client.request("config.pendingTrust");
      const servers = pending.servers.filter(({ id }) => ids.includes(id));
      note(["", pendingTrustLines({ ...pending, servers, roles: [] })]);
      if (yes || (await agrees(`These came with ${shortPath(workspace)}. Trust them?`))) {
        await client.request("config.trust", { digest: pending.digest, ids });
        for (const each of own) each.needsTrust = false;
        note(`Trusted ${ids.join(", ")}.`);
      }
    }
    if (waiting.some((each) => each.workspace === workspace && each.needsTrust)) {
      note(views.trustReminder(workspace));
    }
  }
}

async function runConnect(context: Context, name: string, options: ConnectOptions): Promise<void> {
  // Here --role is for the client's agents. This command is the person's own.
  const client = context.newClient({ role: undefined });
  const request = (switchOff: boolean): Promise<Result<"config.connect">> =>
    client.request("config.connect", {
      client: name,
      role: context.caller.role,
      print: options.print,
      switchOff,
    });
  const report = await request(options.switchOff ?? options.yes ?? false);
  if (options.print) {
    note(`Add this to ${shortPath(report.file)}:`);
    return context.show(report, ({ snippet }) => snippet.trimEnd());
  }
  context.show(report, ({ name, changed }) => [
    views.changeLines(report),
    changed.length > 0 ? `Restart ${name}, and it uses mcpkeep.` : `${name} is connected already.`,
    views.duplicateLines(report),
  ]);
  if (report.duplicates.length === 0 || report.switchedOff || options.switchOff === false) return;
  if (!context.canAsk) {
    return note(`\`mcpkeep connect ${report.client} --switch-off\` ends that, after a backup.`);
  }
  if (await agrees("Switch them off there?")) print(views.changeLines(await request(true)));
}
