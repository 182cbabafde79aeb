import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../ui/button.tsx";
import { isDocked, type Subject, toggleDocked } from "./docked.ts";
import { Panel } from "./panel.tsx";

export const PANELS_LOADED_UNASKED = 3;

interface Props {
  subject: Subject;
  load: boolean;
  onTouch?(this: void): void;
}

/** A panel in its place on a page. One that the person has come to stays loaded. */
export function InlinePanel({ subject, load, onTouch }: Props): VNode {
  const [wanted, setWanted] = useState(false);
  const touch = (): void => {
    setWanted(true);
    onTouch?.();
  };
  if (isDocked(subject.callId)) {
    return (
      <div class="row">
        <Button icon="dock" onPress={() => toggleDocked(subject)}>
          Bring {subject.title ?? "its panel"} back from the sidebar
        </Button>
      </div>
    );
  }
  if (load || wanted) return <Panel subject={subject} onTouch={touch} />;
  return (
    <div class="row">
      <Button icon="board" onPress={touch}>
        Load the panel
      </Button>
    </div>
  );
}
