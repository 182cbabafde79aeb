import type { VNode } from "preact";
import type { Params } from "../../../ipc/methods/index.ts";
import type { CallStateName } from "../../../ipc/shapes/call.ts";
import { go, type Search } from "../data/route.ts";
import { servers } from "../data/shared.ts";
import { Check, type Option, Select } from "../forms/choices.tsx";
import { binder } from "../forms/draft.ts";
import type { Control } from "../forms/inputs.tsx";
import { Button } from "../ui/button.tsx";
import { CALL_STATES } from "./states.ts";

const STATES: Option<string | undefined>[] = [
  [undefined, "Any state"],
  ["unfinished", "Unfinished"],
  ...Object.entries(CALL_STATES).map(([state, { title }]): Option<string> => [state, title]),
];

/** The address holds the filters, so that a view can be linked to and gone back to. */
export function listParams({
  server,
  run,
  state,
  mutating,
  panels,
  parent,
  cursor,
}: Search): Params<"calls.list"> {
  const byState = state === "unfinished" ? { unfinished: true } : { state: state as CallStateName };
  // A panel that polls would bury all other calls.
  const byPanel = { parentCallId: parent, fromPanel: panels || parent ? undefined : false };
  return { server, run, cursor, ...byPanel, mutating: mutating ? true : undefined, ...byState };
}

export function Filters({ search }: { search: Search }): VNode {
  const bind = binder({
    value: search,
    onChange: (to) => go("activity", { ...to, cursor: undefined }),
  });
  const flag = (name: string): Control<boolean> => ({
    value: Boolean(search[name]),
    onChange: (on) => bind(name).onChange(on ? "1" : undefined),
  });
  const ids = servers.data.value?.servers.map(({ id }): Option<string> => [id, id]) ?? [];
  return (
    <div class="row toolbar">
      <Select label="Server" {...bind("server")} options={[[undefined, "All servers"], ...ids]} />
      <Select label="State" {...bind("state")} options={STATES} />
      {search.run && (
        <Button icon="close" onPress={() => bind("run").onChange(undefined)}>
          Run {search.run}
        </Button>
      )}
      {search.parent && (
        <Button icon="close" onPress={() => bind("parent").onChange(undefined)}>
          Made by one panel
        </Button>
      )}
      <Check {...flag("mutating")}>Only mutating</Check>
      {!search.parent && <Check {...flag("panels")}>Include panels' calls</Check>}
    </div>
  );
}
