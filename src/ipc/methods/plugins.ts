import type { Methods } from "./define.ts";

export const pluginMethods = {} satisfies Methods;
