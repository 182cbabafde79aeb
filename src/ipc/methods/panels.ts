import type { Methods } from "./define.ts";

export const panelMethods = {} satisfies Methods;
