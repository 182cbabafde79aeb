import type { VNode } from "preact";
import { askAtOnce, request } from "../data/api.ts";
import { status } from "../data/shared.ts";
import { link } from "../data/stream.ts";
import { Button } from "../ui/button.tsx";
import { Failure, Notice } from "../ui/notice.tsx";

/** What concerns every page. */
export function Banners(): VNode {
  const { halted, journal } = status.data.value ?? {};
  return (
    <div class="banners">
      {link.value === "no-console" && (
        <Notice
          tone="warn"
          title="The console was closed. Servers and calls go on without it."
          hint="Run `mcpkeep ui` to open it again."
        />
      )}
      {link.value === "no-daemon" && (
        <Notice
          tone="warn"
          title="The daemon is away. This page catches up as soon as it is back."
          actions={<Button onPress={() => askAtOnce("start")}>Start the daemon</Button>}
        />
      )}
      {halted && (
        <Notice
          tone="bad"
          title="mcpkeep is halted. It takes no calls until you resume."
          actions={
            <Button icon="play" onPress={() => request("daemon.resume", {})}>
              Resume
            </Button>
          }
        />
      )}
      <Failure error={journal?.error} />
    </div>
  );
}
