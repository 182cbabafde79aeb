import type { Methods } from "./define.ts";

export const configMethods = {} satisfies Methods;
