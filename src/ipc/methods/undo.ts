import type { Methods } from "./define.ts";

export const undoMethods = {} satisfies Methods;
