import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fromBytes } from "../common/bytes.ts";
import { errorInfo } from "../common/errors.ts";
import type { Progress } from "../ipc/shapes/call.ts";
import { MAX_LISTED_ARGUMENTS } from "../store/call-rows.ts";
import { Facts } from "../store/facts.ts";
import { timedOut } from "../supervisor/errors.ts";
import type { Instance } from "../supervisor/instance.ts";
import { Admission } from "./admission.ts";
import { Effects } from "./effects.ts";
import type { Engine } from "./engine-port.ts";
import { Journal } from "./journal.ts";
import { type CallEvent, type Moment, step, type Transition } from "./machine.ts";
import type { Ports } from "./ports.ts";
import type { CallRecord, Owner } from "./record.ts";
import { type CallState, hasEnded, openAsk, stateName } from "./state.ts";

const JOURNAL_RETRY_MS = 1000;
const PREVIEW_LENGTH = 300;

/**
 * Drives each call through the state machine. Every transition is journaled first; its effects run,
 * and callers hear of it, only once it is as durable as the machine asks.
 */
export class CallEngine
  extends EventEmitter<{ change: [CallRecord]; progress: [CallRecord, Progress] }>
  implements Engine
{
  readonly journal: Journal;
  readonly effects: Effects;
  readonly admission = new Admission();

  readonly #ports: Ports;
  /** For each server, the last call that changes things to have left for it. */
  readonly #lastChange: Facts<string>;

  constructor(ports: Ports) {
    super();
    this.#ports = ports;
    const { processes } = ports.supervisor;
    this.journal = new Journal(ports.db, (ids) => processes.keeper?.send("release", ids.join(" ")));
    this.effects = new Effects(this, ports);
    this.#lastChange = new Facts(ports.db, "last-change");
  }

  get unfinished(): CallRecord[] {
    return [...this.journal.live.values()].filter((call) => !hasEnded(call.state));
  }

  /** Takes a call in. It is new, or an earlier daemon left it unfinished. */
  adopt(call: CallRecord, instance: Instance | undefined): void {
    this.admission.enter(call);
    if (call.stored) return void this.journal.live.set(call.callId, call);
    const { args } = call;
    const masked = instance?.redactor.maskedCopy(args);
    if (masked !== undefined) call.masked = { arguments: masked };
    if (args.bytes.length > MAX_LISTED_ARGUMENTS) {
      call.preview = (masked ?? fromBytes(args.bytes.slice(0, MAX_LISTED_ARGUMENTS))).slice(
        0,
        PREVIEW_LENGTH,
      );
    }
    this.journal.save(call);
  }

  begin(call: CallRecord, instance: Instance | undefined): void {
    this.adopt(call, instance);
    const { state } = call;
    const queued = state.phase.kind === "queued";
    if (instance && queued) this.attach(call, instance);
    this.#advance(call, { state, sync: !queued, effects: queued ? [{ kind: "dispatch" }] : [] });
  }

  apply(call: CallRecord, event: CallEvent, at?: number): boolean {
    const before = call.state;
    const transition = step(before, event, call.origin.facts);
    if (!transition) return false;
    const { state } = transition;
    const { readOnly, action, server } = call.origin.facts;
    call.state = state;
    if (state.sends > before.sends && !readOnly && !action)
      this.#lastChange.set(server, call.callId);
    if (before.phase.kind === "task" && state.phase.kind !== "task") {
      this.effects.watchers.get(call)?.stop();
      this.effects.watchers.delete(call);
    }
    const concluded = hasEnded(state) && (!hasEnded(before) || state.result !== before.result);
    if (concluded) this.#conclude(call, at ?? Date.now());
    if (state !== before) this.journal.save(call);
    const comparing = concluded && call.files && !action && state.attempts > 0;
    this.#advance(
      call,
      transition,
      comparing ? this.#compareFiles(call, at ?? Date.now()) : undefined,
    );
    return true;
  }

  moment(call: CallRecord): Moment {
    const { idempotent, readOnly, server } = call.origin.facts;
    const relevant = idempotent && !readOnly && call.state.sends > 0;
    return {
      now: Date.now(),
      undisturbed: relevant && this.#lastChange.get(server) === call.callId,
    };
  }

  attach(call: CallRecord, instance: Instance): void {
    if (call.instance || hasEnded(call.state)) return;
    call.instance = instance;
    instance.hold();
  }

  annotate(call: CallRecord, notice: string | undefined): void {
    call.notice = notice;
    this.emit("change", call);
  }

  report(call: CallRecord, progress: Progress): void {
    const message = progress.message && this.#ports.redactor.redact(progress.message);
    call.progress = { ...progress, message };
    call.timeout?.refresh();
    this.emit("progress", call, call.progress);
  }

  /** Resolves when the call has ended or needs someone, or after `timeoutMs`. */
  wait(
    call: CallRecord,
    owner: Owner,
    options: { throughApproval: boolean; timeoutMs?: number },
  ): Promise<void> {
    const { throughApproval, timeoutMs } = options;
    return new Promise((resolve) => {
      if (!call.settling && needsCaller(call.shown, throughApproval)) return resolve();
      const waiter = { owner, throughApproval, wake: resolve };
      if (timeoutMs !== undefined) {
        const timer = setTimeout(() => {
          call.waiters = call.waiters.filter((other) => other !== waiter);
          resolve();
        }, timeoutMs);
        waiter.wake = () => resolve(clearTimeout(timer));
      }
      if (call.waiters.length > 0)
        call.waiters = call.waiters.filter((other) => !other.owner.closed);
      call.waiters.push(waiter);
    });
  }

  /** Ends an owner's waits, so that the call no longer counts as awaited by it. */
  dismiss(call: CallRecord, owner: Owner): void {
    const own = call.waiters.filter((waiter) => waiter.owner === owner);
    call.waiters = call.waiters.filter((waiter) => waiter.owner !== owner);
    for (const waiter of own) waiter.wake();
  }

  /** The timeout counts only while the server alone is at work. */
  retime(call: CallRecord, suspended = false): void {
    const limitMs = call.instance?.entry.transport.timeoutMs;
    const counts =
      limitMs !== undefined && call.shown.phase.kind === "running" && !openAsk(call.shown);
    if (counts && !suspended) {
      const { server, tool } = call.origin.facts;
      call.timeout ??= setTimeout(() => {
        this.apply(call, {
          kind: "timedOut",
          error: errorInfo(timedOut(server, `answer ${tool}`, limitMs)),
        });
      }, limitMs);
    } else if (call.timeout) {
      clearTimeout(call.timeout);
      call.timeout = undefined;
    }
  }

  #advance(call: CallRecord, transition: Transition, comparing?: Promise<void>): void {
    if (!transition.sync && !call.settling && !comparing) return this.#publish(call, transition);
    const durable = transition.sync ? this.#makeDurable(call, transition) : undefined;
    const ready =
      call.settling || comparing ? Promise.all([durable, call.settling, comparing]) : durable;
    const settling = ready?.then(() => {
      if (call.settling === settling) call.settling = undefined;
      this.#publish(call, transition);
    });
    call.settling = settling;
  }

  /** Never rejects. While the disk fails, nothing may leave; but what has happened is still told. */
  async #makeDurable(call: CallRecord, transition: Transition): Promise<void> {
    for (;;) {
      try {
        return await this.#ports.db.synced();
      } catch (failure) {
        if (hasEnded(transition.state) || hasEnded(call.state) || call.origin.facts.readOnly)
          return;
        if (!call.stored) return this.refuse(call, failure);
        // The journal would revive it after a crash, so it cannot be called failed. It waits.
        await sleep(JOURNAL_RETRY_MS);
      }
    }
  }

  /** Ends a call that the journal could not take, and that has therefore not left. */
  refuse(call: CallRecord, failure: unknown): void {
    if (hasEnded(call.state)) return;
    call.state = { ...call.state, phase: { kind: "queued" }, attempts: 0 };
    this.apply(call, { kind: "blocked", error: errorInfo(failure) });
  }

  #publish(call: CallRecord, { state, effects }: Transition): void {
    const ending = hasEnded(state) && !hasEnded(call.shown);
    call.shown = state;
    this.retime(call);
    this.effects.dispatcher.review(call);
    this.emit("change", call);
    for (const effect of effects) this.effects.perform(call, effect);
    if (ending) this.#finish(call);
    if (call.waiters.length === 0 || call.settling) return;
    const waiters = call.waiters;
    call.waiters = [];
    for (const waiter of waiters) {
      if (needsCaller(call.shown, waiter.throughApproval)) waiter.wake();
      else call.waiters.push(waiter);
    }
  }

  /** Masks what will be stored and listed, while the secrets of its server are at hand. */
  #conclude(call: CallRecord, at: number): void {
    call.endedAt ??= at;
    const { phase, result } = call.state;
    const redactor = (call.instance ?? this.#ports.supervisor.find(call.origin.facts.identity))
      ?.redactor;
    if ("error" in phase)
      phase.error = { ...phase.error, message: this.#ports.redactor.redact(phase.error.message) };
    const masked = result && redactor?.maskedCopy(result);
    if (masked !== undefined) call.masked = { ...call.masked, result: masked };
  }

  async #compareFiles(call: CallRecord, endedAt: number): Promise<void> {
    call.files = await this.#ports.files.after(call.callId, endedAt);
    this.journal.save(call);
  }

  #finish(call: CallRecord): void {
    const { callId, createdAt, endedAt = createdAt, shown } = call;
    const { server, tool } = call.origin.facts;
    const [state, durationMs] = [stateName(shown), endedAt - createdAt];
    const fields = { server, callId, tool, state, durationMs };
    if ("error" in shown.phase) this.#ports.log.warn(fields, shown.phase.error.message);
    else this.#ports.log.info(fields, "call completed");
    this.admission.leave(call);
    this.journal.dropIfStored(call);
    call.instance?.release();
    call.instance = undefined;
  }
}

function needsCaller(state: CallState, throughApproval: boolean): boolean {
  if (hasEnded(state) || openAsk(state)) return true;
  return !throughApproval && state.phase.kind === "awaiting_approval";
}
