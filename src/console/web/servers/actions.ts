import { count } from "../../../common/format.ts";
import { UserError } from "../../../common/errors.ts";
import type { ServerStatus } from "../../../ipc/shapes/server.ts";
import { request } from "../data/api.ts";
import { go } from "../data/route.ts";
import { confirmLoss } from "../ui/dialog.tsx";
import { toast } from "../ui/toasts.tsx";

export async function discover(id: string): Promise<void> {
  const { counts, warnings } = await request("servers.discover", { id });
  const { tools, resources, prompts } = counts;
  const found = `${count(tools, "tool")}, ${count(resources, "resource")} and ${count(prompts, "prompt")}`;
  toast(`${id} has ${found}.`, warnings.length > 0 ? "warn" : "good", warnings.join(" "));
}

export function restart({ id, state }: ServerStatus): Promise<void> | void {
  const work = (): Promise<void> =>
    request("servers.restart", { id }).then(() => toast(`${id} is running.`));
  if (state !== "running" && state !== "unresponsive") return work();
  confirmLoss(
    "Restart",
    id,
    "It loses what it holds in memory, for every agent that uses it.",
    work,
  );
}

export function remove({ id, file }: ServerStatus): void {
  confirmLoss(
    "Remove",
    id,
    `Its entry is deleted from \`${file}\`, and its processes stop.`,
    async () => {
      const { uncovered } = await request("servers.remove", { id });
      toast(
        `Removed ${id}.`,
        "good",
        uncovered && `The entry in \`${uncovered.file}\` now applies.`,
      );
      go("servers");
    },
  );
}

export async function copyToEdit(id: string): Promise<void> {
  const [skipped] = (await request("servers.copy", { id })).skipped;
  if (skipped) {
    throw new UserError("not_copied", `${id} was not copied: ${skipped.reason}`, {
      hint: "`mcpkeep copy` can give the copy another id.",
    });
  }
  go("servers/edit", { id });
}
