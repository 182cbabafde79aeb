import type { Methods } from "./define.ts";

export const diagnosisMethods = {} satisfies Methods;
