import { homedir } from "node:os";
import type { pluginMethods } from "../../ipc/methods/plugins.ts";
import type { BundleFacts } from "../../ipc/shapes/plugin.ts";
import { isNamedByCopy } from "../../plugins/copies.ts";
import { readIndex } from "../../plugins/library.ts";
import { locate, shown } from "../../plugins/source.ts";
import type { HandlersOf, Services } from "../services.ts";
import type { Session } from "../session.ts";

export function pluginHandlers(services: Services): HandlersOf<typeof pluginMethods> {
  const { config, supervisor } = services;
  const { installed, installer } = services.plugins;
  const { library } = installer;

  /** An old version's files stay for the calls that run on them. A copy also keeps its secrets. */
  const isNeeded = (name: string): boolean =>
    supervisor.instances.some(
      ({ server: { launch }, busy, retired, state }) =>
        launch.type === "stdio" &&
        launch.cwd === installed.folderOf({ folder: name }) &&
        (busy || !retired || state !== "stopped"),
    ) || isNamedByCopy(config, name);
  const sweep = async (): Promise<void> => {
    // Until the keeper's processes are adopted, their folders look unused.
    await supervisor.processes.attach();
    await installer.sweep(isNeeded);
  };
  supervisor.signals.on("state", (identity) => {
    const instance = supervisor.find(identity);
    if (instance?.server.space === "plugin" && instance.retired && instance.state === "stopped")
      sweep().catch(() => {});
  });

  const applied = async <T>(change: Promise<T>): Promise<T> => {
    const result = await change;
    config.reloadReadOnly();
    await sweep();
    return result;
  };

  const withSameId = <T extends BundleFacts>(session: Session, facts: T): T => {
    const others = config
      .layers(session.workspace)
      .filter(({ space }) => space !== "plugin")
      .flatMap(({ space, servers }) => servers.map(({ id, file }) => ({ id, space, file })));
    const other = others.findLast(({ id }) => id === facts.name);
    return { ...facts, sameId: other && { space: other.space, file: other.file } };
  };

  const install: HandlersOf<typeof pluginMethods>["plugins.install"] = async (request, session) =>
    withSameId(session, await applied(installer.install(request, cwdOf(session))));

  return {
    "plugins.inspect": async (wanted, session) =>
      withSameId(session, await installer.inspect(wanted, cwdOf(session))),

    "plugins.install": install,

    "plugins.update": install,

    "plugins.list": (_params, session) => ({
      plugins: installed.list().map((plugin) => withSameId(session, plugin)),
      problems: installed.problems,
    }),

    "plugins.get": ({ name }, session) =>
      withSameId(session, installed.describe(installed.require(name))),

    "plugins.configure": async ({ name, settings }, session) =>
      withSameId(session, await applied(installer.configure(name, settings, cwdOf(session)))),

    "plugins.remove": async ({ name }) => {
      await applied(installer.remove(name));
      const { switches } = config.readOnly;
      if (switches.records.some(({ space, id }) => space === "plugin" && id === name)) {
        config.readOnly.setEnabled({ space: "plugin", id: name, enabled: true });
        config.refresh(undefined);
      }
      return { name };
    },

    "plugins.browse": async () => {
      const { url } = library;
      if (!url) return { plugins: [], skipped: [] };
      const index = await readIndex(url);
      const have = new Map(
        installed.list().map(({ name, version, sha256 }) => [name, { version, sha256 }]),
      );
      const plugins = index.plugins.map(({ url: bundle, ...listed }) => ({
        ...listed,
        source: shown(bundle),
        installed: have.get(listed.name),
      }));
      return { library: shown(url), plugins, skipped: index.skipped };
    },

    "plugins.setLibrary": async ({ library: given }, session) => {
      const url = given === null ? undefined : locate(given, cwdOf(session));
      await library.choose(url);
      return { library: url && shown(url) };
    },
  };
}

const cwdOf = ({ cwd, workspace }: Session): string => cwd ?? workspace ?? homedir();
