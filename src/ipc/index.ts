// The package's `mcpkeep/client` export.
export { UserError } from "../common/errors.ts";
export { Client, connect, type ClientOptions } from "./client.ts";
export type { MethodName, Params, Result } from "./methods/index.ts";
export type { Call, LoggedCall, Question, ToolResult } from "./shapes/call.ts";
export type { Entry, EntryInput, Role } from "./shapes/entry.ts";
export type { Event } from "./shapes/event.ts";
export type { ServerStatus, Tool } from "./shapes/server.ts";
