import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { newId } from "../common/ids.ts";
import type { Event } from "../ipc/shapes/event.ts";
import { Calls } from "./calls.ts";
import { WatchedList } from "./changes.ts";
import { Daemon } from "./daemon.ts";
import type { Introduction } from "./messages.ts";
import { PanelNotes } from "./panel-notes.ts";
import { Prompts } from "./prompts.ts";
import { Resources } from "./resources.ts";
import type { Settings } from "./settings.ts";
import { Tools } from "./tools.ts";

export type ListName = "tools" | "resources" | "prompts";

const GOODBYE_MS = 1000;

/** One MCP client of the gateway: its run, its connection to the daemon and what it has been told. */
export class Agent extends EventEmitter<{ changed: [ListName]; updated: [uri: string] }> {
  readonly settings: Settings;
  readonly daemon: Daemon;
  readonly calls: Calls;
  readonly tools: Tools;
  readonly resources: Resources;
  readonly prompts: Prompts;
  readonly notes = new PanelNotes();
  readonly lists = {
    tools: this.#watched("tools", () => this.tools.list()),
    resources: this.#watched("resources", () => this.resources.list()),
    prompts: this.#watched("prompts", () => this.prompts.list()),
  };

  readonly run = newId("r");
  /** As a client of the handshake era has set it. */
  logLevel = "debug";
  #connected = false;
  #subscribed = false;

  constructor(settings: Settings, { name, hostsPanels }: Introduction) {
    super();
    this.settings = settings;
    this.daemon = new Daemon({ ...settings.caller, agent: true, run: this.run, client: name });
    this.calls = new Calls(this.daemon, settings);
    this.resources = new Resources(this.daemon, settings.server, (uri) =>
      this.tools.box.panels?.ownerOf(uri),
    );
    this.prompts = new Prompts(this.daemon, settings.server);
    this.tools = new Tools(this, hostsPanels);
    this.daemon.on("connected", () => this.#onConnected());
    this.daemon.on("disconnected", () => (this.#connected = false));
    // A daemon that must be started starts during the handshake. Each request reports a failure.
    this.daemon.connect().catch(() => {});
  }

  /** Ends the run. Its calls in flight go on. */
  async close(): Promise<void> {
    if (this.#connected) {
      const ended = this.daemon.request("runs.end").catch(() => {});
      await Promise.race([ended, sleep(GOODBYE_MS, undefined, { ref: false })]);
    }
    this.daemon.close();
  }

  #watched<T>(name: ListName, read: () => Promise<T>): WatchedList<T> {
    return new WatchedList(read, () => this.emit("changed", name));
  }

  #onConnected(): void {
    this.#connected = true;
    this.resources.resubscribe();
    this.#checkLists();
    if (this.#subscribed) return;
    this.#subscribed = true;
    const onEvent = (event: Event): void => this.#onEvent(event);
    Promise.all([
      this.daemon.subscribe({ types: ["config", "catalogue", "notification"] }, onEvent),
      this.daemon.subscribe({ types: ["progress", "panel"], run: this.run }, onEvent),
    ]).catch(() => (this.#subscribed = false));
  }

  #onEvent(event: Event): void {
    switch (event.type) {
      case "progress":
        return this.calls.progress(event.callId, event.progress);
      case "panel":
        return this.notes.add(event);
      case "notification":
        // Other agents use the server too, so this one hears its log only while it has a call there.
        if (event.method === "notifications/message")
          return this.calls.exchangeWith(event.server)?.log(event.params, this.logLevel);
        for (const uri of this.resources.subscribers(event.server, event.params))
          this.emit("updated", uri);
        return;
      default:
        return this.#checkLists();
    }
  }

  #checkLists(): void {
    for (const list of Object.values(this.lists)) void list.check();
  }
}
