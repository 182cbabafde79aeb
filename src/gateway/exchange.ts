import type { JsonObject } from "../common/json.ts";
import type { Progress, Question } from "../ipc/shapes/call.ts";

export interface Answer {
  action: "accept" | "decline" | "cancel";
  content?: JsonObject;
}

/** One open `tools/call` request of the agent's, whatever its era and transport. */
export interface Exchange {
  /** Whether the agent has stopped waiting for the result. */
  readonly abandoned: boolean;
  /** The call that this request takes up again, bringing the answer to its question. */
  readonly resumes: { callId: string; questionId: string } | undefined;
  /** A cancellation only: an agent that merely goes away leaves its calls running. */
  onCancel(listener: () => void): void;
  /** Whether the result, once returned, has really gone out. */
  sent(): Promise<boolean>;
  progress(progress: Progress): void;
  log(message: JsonObject): void;
  /**
   * Puts a question to the client in the protocol's own way. That gives the answer, or in the
   * stateless era a result that asks for it, or undefined where the client cannot answer.
   */
  ask(callId: string, question: Question): Promise<Answer | { asking: JsonObject } | undefined>;
}
