import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { hasEnded } from "../../../ipc/call-state.ts";
import type { LoggedCall } from "../../../ipc/shapes/call.ts";
import { href } from "../data/route.ts";
import { isWaiting } from "../data/shared.ts";
import { PANELS_LOADED_UNASKED } from "../panels/inline-panel.tsx";
import { Badge } from "../ui/badge.tsx";
import { lastSegment } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { CallCard } from "./call-card.tsx";
import { groupByRun, type Run } from "./runs.ts";
import { callerName } from "./states.ts";

export function Feed({ page }: { page: LoggedCall[] }): VNode[] {
  const touched = useRef(new Set<string>()).current;
  const runs = useRef<Run[]>([]);

  // A card that the person has used stays when newer calls push it off the page.
  const listed = new Set(page.map(({ callId }) => callId));
  const kept = runs.current
    .flatMap((run) => run.calls)
    .filter((call) => touched.has(call.callId) && !listed.has(call.callId) && hasEnded(call));
  runs.current = groupByRun([...page, ...kept], runs.current);

  const withPanel = page.filter(({ panel }) => panel).slice(0, PANELS_LOADED_UNASKED);
  const newest = page.find((call) => !isWaiting(call) && !call.parentCallId);
  return runs.current.map(({ key, caller, calls }) => (
    <section key={key} class="stack tight" aria-label={callerName(caller)}>
      <RunHeading caller={caller} />
      <div class="card">
        {calls.map((call) => (
          <CallCard
            key={call.callId}
            call={call}
            open={call === newest && !call.panel && hasEnded(call)}
            loadPanel={withPanel.includes(call)}
            onTouch={() => touched.add(call.callId)}
          />
        ))}
      </div>
    </section>
  ));
}

function RunHeading({ caller }: Pick<Run, "caller">): VNode {
  const { agent, role, workspace, run } = caller;
  return (
    <header class="row run">
      <Icon name={agent ? "agent" : "person"} />
      <h2>{callerName(caller)}</h2>
      {role && <Badge title="Its role">{role}</Badge>}
      <span class="grow muted clip" title={workspace}>
        {workspace && `in ${lastSegment(workspace)}`}
      </span>
      {run && (
        <a class="muted clip" href={href("activity", { run })} title="Show only this run">
          <code>{run}</code>
        </a>
      )}
    </header>
  );
}
