import { setTimeout as sleep } from "node:timers/promises";
import { errorInfo, UserError } from "../common/errors.ts";
import { RawJson } from "../common/raw-json.ts";
import type { Connection } from "../supervisor/connection.ts";
import { ServerError } from "../supervisor/errors.ts";
import type { Instance } from "../supervisor/instance.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Engine } from "./engine-port.ts";
import type { Effect, Reply } from "./machine.ts";
import type { Action, Ports } from "./ports.ts";
import type { CallRecord } from "./record.ts";
import { resultReply } from "./replies.ts";
import { sendCall, wireId } from "./requests.ts";
import { type Ask, type Departure, departureOf } from "./state.ts";
import { TaskWatcher } from "./task-watcher.ts";

const TASK_REQUEST = { timeoutMs: 30_000 };
const RETRY_MS = 1000;

/** Carries out what the state machine decides. */
export class Effects {
  readonly dispatcher: Dispatcher;
  readonly actions = new Map<string, Action>();
  readonly watchers = new Map<CallRecord, TaskWatcher>();

  readonly #engine: Engine;
  readonly #ports: Ports;

  constructor(engine: Engine, ports: Ports) {
    this.#engine = engine;
    this.#ports = ports;
    this.dispatcher = new Dispatcher(engine, ports);
  }

  perform(call: CallRecord, effect: Effect): void {
    switch (effect.kind) {
      case "dispatch":
        return void this.dispatcher.dispatch(call);
      case "send":
        // It may have been cancelled while its departure was being synced.
        if (departureOf(call.state) === effect.departure) this.#send(call, effect.departure);
        return;
      case "inquire":
        // Addressed to no process, a request can only be answered from what the keeper holds.
        return this.#keeper?.send(
          "request",
          "",
          wireId(call.callId, effect.departure.send),
          "",
          "",
        );
      case "cancelRequest": {
        const id = wireId(call.callId, effect.departure.send);
        this.#connection(call, effect.departure)?.wire.cancel(id, "cancelled by the caller");
        return this.#keeper?.send("abandon", id);
      }
      case "watchTask":
        return this.#watch(call);
      case "cancelTask":
        return void this.#cancelTask(call, effect.handle.taskId).catch(() => {});
      case "respond":
        return void this.#respond(call, effect.departure, effect.ask).catch(() => {});
    }
  }

  get #keeper(): Ports["supervisor"]["processes"]["keeper"] {
    return this.#ports.supervisor.processes.keeper;
  }

  #instance(call: CallRecord): Instance | undefined {
    return call.instance ?? this.#ports.supervisor.find(call.origin.facts.identity);
  }

  /** The connection that a send went through, if it is still there. */
  #connection(call: CallRecord, departure: Departure): Connection | undefined {
    const connection = this.#instance(call)?.connection;
    return connection?.open && connection.wire.route.process === departure.process
      ? connection
      : undefined;
  }

  #send(call: CallRecord, departure: Departure): void {
    const { send } = departure;
    if (call.origin.facts.action) {
      return void this.#act(call).then((reply) =>
        this.#engine.apply(call, { kind: "replied", send, reply }),
      );
    }
    const connection = this.#connection(call, departure);
    if (!connection) {
      this.#engine.apply(call, {
        kind: "undelivered",
        send,
        why: "unsent",
        moment: this.#engine.moment(call),
      });
      return;
    }
    call.sentAt = performance.now();
    sendCall(
      call,
      wireId(call.callId, send),
      connection,
      call.instance?.catalogue.tool(call.origin.facts.tool),
    );
  }

  async #act(call: CallRecord): Promise<Reply> {
    const { tool } = call.origin.facts;
    try {
      const action = this.actions.get(tool);
      if (!action)
        throw new UserError("unknown_tool", `This mcpkeep cannot ${tool}.`, {
          hint: "Upgrade it.",
        });
      const { result, files } = await action(call);
      call.files = files;
      return resultReply(RawJson.of(result), result);
    } catch (error) {
      return { kind: "error", error: errorInfo(error) };
    }
  }

  #watch(call: CallRecord): void {
    const { phase } = call.state;
    if (phase.kind !== "task" || this.watchers.has(call)) return;
    const watcher = new TaskWatcher(call, phase.departure, phase.handle, this.#engine);
    this.watchers.set(call, watcher);
    const { statusMessage } = phase.handle;
    if (statusMessage) this.#engine.report(call, { message: statusMessage });
    void watcher.watch(this.dispatcher.bind(call));
  }

  async #cancelTask(call: CallRecord, taskId: string): Promise<void> {
    const { facts } = call.origin;
    const instance = this.#instance(call) ?? (await this.#ports.locate(facts));
    // A local server that isn't running has no task left to cancel.
    if (!facts.remote && !instance?.connection) return;
    await instance?.use((connection) => connection.ask("tasks/cancel", { taskId }, TASK_REQUEST));
  }

  async #respond(
    call: CallRecord,
    departure: Departure,
    { key, requestId, answer }: Ask,
  ): Promise<void> {
    if (call.origin.facts.remote) await (await this.dispatcher.bind(call))?.ready().catch(() => {});
    if (requestId !== undefined)
      this.#connection(call, departure)?.respond(key, requestId, { result: answer });
    // A server ignores an update that it has had, so a passing error is simply tried again.
    while (requestId === undefined && call.state.phase.kind === "task") {
      const update = { taskId: call.state.phase.handle.taskId, inputResponses: { [key]: answer } };
      try {
        await call.instance?.use((connection) =>
          connection.ask("tasks/update", update, TASK_REQUEST),
        );
        break;
      } catch (error) {
        if (error instanceof ServerError) break;
        await sleep(RETRY_MS);
      }
    }
    this.watchers.get(call)?.nudge();
  }
}
