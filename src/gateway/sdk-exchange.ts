import { randomBytes } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  createRequestStateCodec,
  type LoggingLevel,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import type { JsonObject } from "../common/json.ts";
import { MAX_TIMER_MS } from "../common/limits.ts";
import { jsonObject, type Progress, type Question } from "../ipc/shapes/call.ts";
import type { Answer, Exchange } from "./exchange.ts";
import { member } from "./messages.ts";

/** What differs between the transports. */
export interface Wire {
  /** Makes a value that may hold a bigint fit to be handed to the SDK. */
  fit(value: JsonObject): JsonObject;
  /** Whether the response to this request, once returned, has really gone out. */
  sent(context: ServerContext): Promise<boolean>;
  /** Whether a request that was aborted for this reason was cancelled by its agent. */
  cancelled(reason: unknown): boolean;
}

type Resumption = NonNullable<Exchange["resumes"]>;

const answerShape = z.object({
  action: z.enum(["accept", "decline", "cancel"]),
  content: jsonObject.nullish().transform((content) => content ?? undefined),
});
/** Progress must grow, but a report that is only a message has no number. */
const NUDGE = 1e-6;

let codec: ReturnType<typeof createRequestStateCodec<Resumption>> | undefined;
const states = (): NonNullable<typeof codec> =>
  (codec ??= createRequestStateCodec({ key: randomBytes(32), ttlSeconds: 86_400 }));

/** A `tools/call` request, as the SDK hands it over. */
export class SdkExchange implements Exchange {
  resumes: Resumption | undefined;
  readonly #server: Server;
  readonly #context: ServerContext;
  readonly #wire: Wire;
  #progress = -NUDGE;
  #answered = false;

  private constructor(server: Server, context: ServerContext, wire: Wire) {
    this.#server = server;
    this.#context = context;
    this.#wire = wire;
  }

  static async open(server: Server, context: ServerContext, wire: Wire): Promise<SdkExchange> {
    const exchange = new SdkExchange(server, context, wire);
    const state = context.mcpReq.requestState<string>();
    if (state === undefined) return exchange;
    exchange.resumes = await states()
      .verify(state, context)
      .catch(() => {
        const words = "Invalid or expired requestState. Make the call again without it.";
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, words);
      });
    return exchange;
  }

  get abandoned(): boolean {
    return !this.#answered && this.#context.mcpReq.signal.aborted;
  }

  /** From here on an abort means nothing: over HTTP, every stateless request ends in one. */
  finish(): void {
    this.#answered = !this.abandoned;
  }

  onCancel(listener: () => void): void {
    const { signal } = this.#context.mcpReq;
    signal.addEventListener("abort", () => {
      if (this.abandoned && this.#wire.cancelled(signal.reason)) listener();
    });
  }

  async sent(): Promise<boolean> {
    return (await this.#wire.sent(this.#context)) && this.#answered;
  }

  progress({ progress = 0, total, message }: Progress): void {
    const { _meta, notify } = this.#context.mcpReq;
    if (_meta?.progressToken === undefined || this.abandoned) return;
    this.#progress = progress > this.#progress ? progress : this.#progress + NUDGE;
    const params = { progressToken: _meta.progressToken, progress: this.#progress, total, message };
    notify({ method: "notifications/progress", params }).catch(() => {});
  }

  log(message: JsonObject): void {
    const { level, data, logger } = this.#wire.fit(message);
    this.#context.mcpReq.log(level as LoggingLevel, data, logger as string).catch(() => {});
  }

  async ask(callId: string, question: Question): ReturnType<Exchange["ask"]> {
    const { envelope, inputResponses, send, signal } = this.#context.mcpReq;
    const capabilities = envelope
      ? member(envelope, CLIENT_CAPABILITIES_META_KEY)
      : this.#server.getClientCapabilities();
    if (!elicits(capabilities, question.mode)) return undefined;

    const { questionId, mode, message, url, requestedSchema } = question;
    const method = "elicitation/create";
    const params = this.#wire.fit({ mode, message, url, requestedSchema });
    if (!envelope) {
      if (mode === "url") params.elicitationId = `${callId}:${questionId}`;
      const options = { signal, timeout: MAX_TIMER_MS };
      return send({ method, params }, answerShape, options).catch(() => undefined);
    }
    const given: Answer | undefined = answerShape.safeParse(inputResponses?.[questionId]).data;
    if (given) return given;
    const requestState = await states().mint({ callId, questionId });
    const inputRequests = { [questionId]: { method, params } };
    return { asking: { resultType: "input_required", inputRequests, requestState } };
  }
}

/** A bare `elicitation: {}` is from before there were modes, and means forms. */
function elicits(capabilities: unknown, mode: Question["mode"]): boolean {
  const modes = member(capabilities, "elicitation");
  return Boolean(member(modes, mode) ?? (modes && mode === "form" && !member(modes, "url")));
}
