import type { Result } from "../../../ipc/methods/index.ts";
import type { ServerStatus } from "../../../ipc/shapes/server.ts";
import { type Query, type Staleness, useQuery } from "../data/query.ts";

export const isUsable = ({ state }: ServerStatus): boolean =>
  state !== "disabled" && state !== "untrusted";

export const listsOf =
  (server: string): Staleness =>
  (news) =>
    news.type === "config" || (news.type === "catalogue" && news.server === server);

export const useTools = (server: string): Query<Result<"tools.list">> =>
  useQuery("tools.list", { server, full: true }, listsOf(server));
