import type { Methods } from "./define.ts";

export const authMethods = {} satisfies Methods;
