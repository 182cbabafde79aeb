import type { Methods } from "./define.ts";

export const transferMethods = {} satisfies Methods;
