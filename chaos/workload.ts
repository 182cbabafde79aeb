import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { seeded } from "./random.ts";
import type { World } from "./world.ts";

/** The tools that are called, each with the numbers of questions that it may be told to ask. */
const ROUNDS = {
  write: [0],
  read: [0],
  put: [0],
  task: [0, 1, 2],
  read_task: [0, 1, 2],
  ask: [1, 2],
  read_ask: [1, 2],
};
const PAUSE_AFTER_TROUBLE_MS = 50;
const CALLERS_PER_SERVER = 3;
const SETTLE_MS = 60_000;
export const ENDS = ["completed", "failed", "cancelled", "unknown"];

/** Each answer names its call and round, so that a result shows one that went astray. */
export const nameFor = (tag: string, round: number | string) => `${tag}#${round}`;

/** Callers that keep every server busy. Emits a server's id whenever one of its calls ends. */
export class Workload extends EventEmitter {
  /** Each has its `tag`, `server`, `tool` and `rounds`, and in the end an `outcome` or a `fault`. */
  readonly calls = [];
  #callers: Promise<void>[] = [];
  #finishing = false;
  #finished = false;

  constructor(
    readonly world: World,
    readonly seed: string,
  ) {
    super();
  }

  async start(): Promise<void> {
    const { client, servers } = this.world;
    const inRun = await this.world.connect({ run: "chaos" });
    for (const server of servers) {
      await client.request("tools.call", { server: server.id, tool: "echo" });
    }
    for (const server of servers) {
      this.#callers.push(this.#keepBursting(client, server, `${server.id}/burst`));
      for (let n = 0; n < CALLERS_PER_SERVER; n++) {
        this.#callers.push(
          this.#keepCalling(n === 0 ? client : inRun, server, `${server.id}/${n}`),
        );
      }
    }
    void this.#answerStrayQuestions();
  }

  /** Lets the calls in flight end. One that doesn't is left without an outcome. */
  async finish(): Promise<void> {
    this.#finishing = true;
    await Promise.race([Promise.all(this.#callers), sleep(SETTLE_MS)]);
    this.#finished = true;
  }

  async #keepCalling(client, server, name: string): Promise<void> {
    const random = seeded(`${this.seed}/${name}`);
    for (let n = 0; !this.#finishing; n++) {
      const tool = random.pick(Object.keys(ROUNDS));
      const call = { tag: `${name}/${n}`, server, tool, rounds: random.pick(ROUNDS[tool]) };
      const manner = { delayMs: random.pick([0, 0, 2, 10, 40]), background: random.chance(0.3) };
      await this.#make(client, call, manner);
      this.emit(server.id);
      await sleep(random.below(10));
    }
  }

  /** Plain calls back to back, so that kills also land between a send and its record. */
  async #keepBursting(client, server, name: string): Promise<void> {
    const random = seeded(`${this.seed}/${name}`);
    for (let n = 0; !this.#finishing; n++) {
      const tool = random.pick(["write", "write", "read"]);
      await this.#make(client, { tag: `${name}/${n}`, server, tool, rounds: 0 }, {});
      if (random.chance(0.05)) await sleep(30);
    }
  }

  async #make(client, call, manner): Promise<void> {
    this.calls.push(call);
    try {
      call.outcome = await this.#drive(client, call, manner);
    } catch (error) {
      call.fault = error.message;
    }
    if (call.outcome?.state !== "completed") await sleep(PAUSE_AFTER_TROUBLE_MS);
  }

  async #drive(client, { tag, server, tool, rounds }, { delayMs, background }) {
    const callId = tag;
    const args = { tag, rounds, delayMs, pollMs: 10 };
    const request = { server: server.id, tool, arguments: args, callId, background };
    let call = await client.request("tools.call", request).catch((error) => {
      // A server that is down may be refused at the door. The ledger must then show no run.
      if (error.code === "internal") throw error;
      return { state: "failed", error: { message: error.message } };
    });
    while (!ENDS.includes(call.state)) {
      if (call.question && !call.question.message.endsWith(` ${tag}`)) {
        throw new Error(`was asked another call's question: ${call.question.message}`);
      }
      const answered = call.question && (await this.#answer(client, call));
      call = answered ?? (await client.request("calls.wait", { callId }));
    }
    return call;
  }

  /** Undefined if the question has gone meanwhile, as it does with its server or connection. */
  async #answer(client, { callId, question: { questionId, message } }, more) {
    const [, round, tag] = /^Question (\d+) for (.*)$/.exec(message);
    const content = { name: nameFor(tag, round) };
    try {
      return await client.request("calls.answer", { callId, questionId, content, ...more });
    } catch (error) {
      if (error.code !== "stale_question") throw error;
      return undefined;
    }
  }

  /** Plays the person, who gets the legacy questions that could belong to several calls. */
  async #answerStrayQuestions(): Promise<void> {
    const { client, faults } = this.world;
    for (; !this.#finished; await sleep(20)) {
      try {
        const { calls } = await client.request("calls.list", { state: "input_required" });
        const strays = calls.filter(({ callId, server }) => !callId.startsWith(`${server}/`));
        await Promise.all(strays.map((call) => this.#answer(client, call, { background: true })));
      } catch (error) {
        if (!this.#finished) faults.push(`answering a stray question: ${error.message}`);
      }
    }
  }
}
