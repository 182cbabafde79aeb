import type { transferMethods } from "../../ipc/methods/transfer.ts";
import { refreshLauncher } from "../../transfer/launcher.ts";
import type { Deps } from "../../transfer/model.ts";
import type { HandlersOf, Services } from "../services.ts";

export function transferHandlers(services: Services): HandlersOf<typeof transferMethods> {
  const { home, log, config, auth, resolver, plugins } = services;
  const deps: Deps = {
    config,
    secrets: auth.secrets,
    fingerprint: (text) => resolver.fingerprint(text),
  };
  /** Imports take turns, since each chooses ids and secret names from what is there. */
  let lastImport: Promise<unknown> = Promise.resolve();

  try {
    refreshLauncher(home);
  } catch (error) {
    log.warn({ err: error }, "The command that MCP clients run could not be brought up to date");
  }

  return {
    "config.import": async (request, session) => {
      const { importServers } = await import("../../transfer/import.ts");
      const report = lastImport.then(() => importServers(deps, session, request));
      lastImport = report.catch(() => {});
      return report;
    },

    "config.connect": async (request, session) => {
      const { connect } = await import("../../transfer/connect.ts");
      return connect(deps, session, request);
    },

    "config.export": async (request, session) => {
      const { exportSpace } = await import("../../transfer/export.ts");
      return exportSpace(config, plugins.installed.list(), session, request);
    },
  };
}
