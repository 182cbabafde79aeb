import { classifyInboundRequest, isInitializeRequest } from "@modelcontextprotocol/server";
import { member } from "../../common/json.ts";
import { Agent } from "../agent.ts";
import { introductionIn, refusal } from "../messages.ts";
import type { Settings } from "../settings.ts";
import type { HttpReply } from "./reply.ts";
import { sessionVisitor, statelessVisitor, type Visit, type Visitor } from "./visitors.ts";

interface Stay {
  visitor: Visitor;
  openRequests: number;
  timer?: NodeJS.Timeout;
}

const MAX_AGENTS = 256;
/** Many clients leave without a word. One with an open stream is never idle. */
const IDLE_MS = 3_600_000;

/** Finds the agent that an HTTP request is from, and ends the runs of those that have gone. */
export class Reception {
  readonly #settings: Settings;
  /** By session id, or by what a stateless client says of itself. The least recent comes first. */
  readonly #stays = new Map<string, Stay>();

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  async serve(visit: Visit): Promise<void> {
    const { incoming, body, reply } = visit;
    const header = (name: string): string | undefined => incoming.headers[name]?.toString();
    const refuse = (status: number, words: string): void =>
      reply.json(status, refusal(words, member(body, "id")));
    const route = classifyInboundRequest({
      httpMethod: incoming.method ?? "",
      protocolVersionHeader: header("mcp-protocol-version"),
      mcpMethodHeader: header("mcp-method"),
      body,
    });
    const introduction = introductionIn(body);
    const legacy = route.kind === "legacy";
    const session = header("mcp-session-id");
    const opensSession = legacy && route.reason === "initialize" && isInitializeRequest(body);
    if (legacy && !opensSession && session === undefined)
      return refuse(400, "Send initialize first, and then its Mcp-Session-Id with each request.");

    let key = legacy ? `session ${session}` : `client ${JSON.stringify(introduction)}`;
    let stay = opensSession ? undefined : this.#stays.get(key);
    if (!stay) {
      if (legacy && !opensSession)
        return refuse(404, "That session has ended. Initialize a new one.");
      if (!this.#makeRoom())
        return refuse(503, `This gateway serves at most ${MAX_AGENTS} agents at once. Close some.`);
      const agent = new Agent(this.#settings, introduction);
      const opened = legacy && sessionVisitor(agent, () => void this.#dismiss(key));
      if (opened) key = `session ${opened.id}`;
      stay = { visitor: opened || statelessVisitor(agent), openRequests: 0 };
    }
    this.#attend(key, stay, reply);
    return stay.visitor.serve(
      visit,
      legacy ? route.reason === "no-claim" : route.kind === "modern",
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#stays.keys()].map((key) => this.#dismiss(key)));
  }

  #attend(key: string, stay: Stay, reply: HttpReply): void {
    this.#stays.delete(key);
    this.#stays.set(key, stay);
    clearTimeout(stay.timer);
    stay.openRequests++;
    void reply.sent().then(() => {
      if (--stay.openRequests === 0 && this.#stays.get(key) === stay)
        stay.timer = setTimeout(() => void this.#dismiss(key), IDLE_MS).unref();
    });
  }

  #makeRoom(): boolean {
    if (this.#stays.size < MAX_AGENTS) return true;
    const idle = [...this.#stays].find(([, stay]) => stay.openRequests === 0);
    if (idle) void this.#dismiss(idle[0]);
    return idle !== undefined;
  }

  async #dismiss(key: string): Promise<void> {
    const stay = this.#stays.get(key);
    this.#stays.delete(key);
    clearTimeout(stay?.timer);
    await stay?.visitor.close();
  }
}
