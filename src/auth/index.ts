import type { Home } from "../common/home.ts";
import type { Fetch } from "../common/http.ts";
import type { Logger } from "../common/logger.ts";
import type { Redactor } from "../common/redactor.ts";
import type { HttpLaunch, ResolvedServer } from "../config/model.ts";

export interface Auth {
  secret: (name: string) => Promise<string | undefined>;
  authorize: (server: ResolvedServer, launch: HttpLaunch, fetch: Fetch) => Fetch;
}

export function createAuth(_deps: { home: Home; log: Logger; redactor: Redactor }): Auth {
  return { secret: async () => undefined, authorize: (_server, _launch, fetch) => fetch };
}
