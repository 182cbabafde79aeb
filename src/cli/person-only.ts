import { UserError } from "../common/errors.ts";
import type { Context } from "./context.ts";

/** For a command that acts without the daemon, which would otherwise enforce this. */
export function refuseRole({ caller }: Context, what: string): void {
  if (caller.role === undefined) return;
  throw new UserError("forbidden", `${what} is for the person, not for a caller with a role.`, {
    hint: "Leave out --role.",
  });
}
