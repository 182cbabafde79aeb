import type { VNode } from "preact";
import { waiting } from "../data/shared.ts";
import { Hints } from "../ui/badge.tsx";
import { clock } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { CallName } from "./call-card.tsx";
import { callerName, lookOf } from "./states.ts";
import { Steering } from "./steering.tsx";

const MAX_SHOWN = 10;

export function NeedsYou(): VNode | null {
  const calls = waiting.data.value ?? [];
  if (calls.length === 0) return null;
  return (
    <section class="stack tight" aria-label="Waiting for you">
      {calls.slice(0, MAX_SHOWN).map((call) => (
        <article key={call.callId} class="card padded needs-you stack tight">
          <header class="row">
            <span class="mark warn">
              <Icon name={lookOf(call).icon} />
            </span>
            {!call.question && <span>{callerName(call.caller)} wants to call</span>}
            <CallName {...call} />
            {call.question && <span>has a question</span>}
            <span class="grow" />
            <Hints hints={call.hints} />
            <time class="figure">{clock(call.createdAt)}</time>
          </header>
          <Steering call={call} />
        </article>
      ))}
      {calls.length > MAX_SHOWN && (
        <p class="muted">{calls.length - MAX_SHOWN} more are waiting.</p>
      )}
    </section>
  );
}
