import { UserError } from "../common/errors.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, unknown: 4, interrupted: 130 };

/** Error codes by the status they end in. The first match decides; any other code is a failure. */
const STATUSES: [RegExp, number][] = [
  [/^interrupted$/, EXIT.interrupted],
  [/^(outcome_unknown|unknown_outcome|connection_lost)$/, EXIT.unknown],
  [/^command_not_found$/, EXIT.failed],
  [/^(usage|needs_terminal|too_large|too_deep|home_unusable)$/, EXIT.usage],
  [/^(invalid|unknown|config)_|_(invalid|not_found|exists|unset|disabled)$|untrusted/, EXIT.usage],
];

export function exitStatusOf(code: string): number {
  return STATUSES.find(([codes]) => codes.test(code))?.[1] ?? EXIT.failed;
}

/** A mistake on the command line. */
export function usageError(message: string, hint: string): UserError {
  return new UserError("usage", message, { hint });
}
