import type * as z from "zod";

/** One method of the socket. Dispatch, the typed client and `rpc.discover` all follow from it. */
export interface Method {
  summary: string;
  params: z.ZodObject;
  result: z.ZodType;
  /** Open to gateway agents and callers with a role. Every other method is the person's alone. */
  agents?: true;
}

export type Methods = Record<string, Method>;
