// A call, or a failure, as a tool result that a model can act on.
import { hasEnded } from "../ipc/call-state.ts";
import type { ErrorInfo } from "../common/errors.ts";
import { isObject, type JsonObject, stringifyJson } from "../common/json.ts";
import { shellWord } from "../common/shell.ts";
import type { Call, Question, ToolResult } from "../ipc/shapes/call.ts";

export type Content = NonNullable<ToolResult["content"]>[number];
export type Reply = ToolResult & { content: Content[] };

/** These keys describe the exchange between the daemon and the server, not ours with the agent. */
const HOP_KEYS = ["io.modelcontextprotocol/serverInfo", "io.modelcontextprotocol/related-task"];
const PERSONS_STEP = /`mcpkeep (login|trust|resume|role|secret|enable|edit)\b/;
const REJECTION = /-32602|validation error|invalid (argument|param|input)|missing required/i;

export const text = (words: string): Content => ({ type: "text", text: words });
export const said = (words: string): Reply => ({ content: [text(words)] });
export const notice = (words: string): Content => text(`[mcpkeep] ${words}`);

export function failure(error: ErrorInfo): Reply {
  return { ...said(errorWords(error)), isError: true };
}

export function errorWords({ message, hint }: ErrorInfo): string {
  return `${message}\n${PERSONS_STEP.test(hint) ? "Tell the person, whose step this is: " : ""}${hint}`;
}

/** The server's own result where there is one, else where the call stands and what to do next. */
export function replyFor(call: Call): Reply {
  const { callId, state, question, error } = call;
  const before = call.repeated ? [notice(repeatWords(call))] : [];
  const after = call.notice ? [notice(call.notice)] : [];
  const result = serversResult(call.result);
  if (state === "completed")
    return { ...result, content: [...before, ...result.content, ...after] };

  const standing = [...before, text(error ? errorWords(error) : waitingWords(call))];
  const message = [...standing, ...after].map((part) => part.text as string).join("\n");
  return {
    content: [...standing, ...result.content, ...after],
    // Some hosts show the model only this part, so it says everything too.
    structuredContent: { callId, state, question, message },
    ...(error && { isError: true }),
  };
}

/** Before the stateless era, structured content had to be an object. The SDK wraps its schema to match. */
export function inEra(reply: JsonObject, stateless: boolean, schema?: JsonObject): JsonObject {
  const { structuredContent: value } = reply;
  if (value === undefined) return reply;
  const content = reply.content as Content[];
  const bare = !isObject(value);
  const worded = !bare || content.some(({ type }) => type === "text");
  const wrapped = !stateless && (bare || (schema !== undefined && schema.type !== "object"));
  return {
    ...reply,
    content: worded ? content : [...content, text(stringifyJson(value))],
    structuredContent: wrapped ? { result: value } : value,
  };
}

/** Servers reject arguments with a protocol error or, as the SDKs do, with a tool error. */
export function rejectedArguments({ error, result }: Call): boolean {
  if (error) return error.code === "invalid_arguments";
  const words = result?.isError && result.content?.[0]?.text;
  return typeof words === "string" && REJECTION.test(words.slice(0, 1000));
}

function serversResult({ resultType: _era, ...result }: ToolResult = {}): Reply {
  const meta = result._meta;
  if (isObject(meta)) {
    for (const key of HOP_KEYS) delete meta[key];
    if (Object.keys(meta).length === 0) delete result._meta;
  }
  return { ...result, content: Array.isArray(result.content) ? result.content : [] };
}

function waitingWords({ callId, server, tool, state, question, progress, task }: Call): string {
  const id = stringifyJson({ callId });
  if (question) return questionWords(callId, server, question);
  if (state === "awaiting_approval") {
    return `${server}.${tool} has not run: it waits for the person's approval. Ask them to approve it in the mcpkeep console or with \`mcpkeep approve ${shellWord(callId)}\`; that is not yours to do. Then wait_call ${id} gives its result.`;
  }
  if (progress?.heldUpBy) {
    return `${server}.${tool} has not ended, and may be held up by a question that ${server} has for the person. Ask them to answer it in the mcpkeep console or with \`mcpkeep wait ${progress.heldUpBy}\`. Don't call it again: wait_call ${id} gives its result.`;
  }
  const latest = progress?.message ?? task?.statusMessage;
  const steps = progress?.total === undefined ? "" : ` (${progress.progress} of ${progress.total})`;
  return `${server}.${tool} is going on in the background${steps}. Don't call it again: wait_call ${id} gives its result, and cancel_call stops it.${latest ? `\nLatest: ${latest}` : ""}`;
}

function questionWords(callId: string, server: string, question: Question): string {
  const { questionId, message, url, requestedSchema } = question;
  const answer = (more?: JsonObject): string => stringifyJson({ callId, questionId, ...more });
  const how =
    url === undefined
      ? `Ask the person unless you know, then answer_call ${answer({ content: {} })} with content that fits ${stringifyJson(requestedSchema ?? {})}`
      : `The person has to open this address themselves: ${url}\nOnce they have, answer_call ${answer()}`;
  return `${server} asks: ${message}\n${how}\nTo refuse, answer with "action":"decline".`;
}

function repeatWords(call: Call): string {
  return hasEnded(call)
    ? `Nothing ran now. The same call was made earlier (${call.callId}), and its outcome never reached an agent. That outcome follows. To really run it once more, call it again.`
    : `Nothing new was started. The same call was made earlier (${call.callId}), and has not ended.`;
}
