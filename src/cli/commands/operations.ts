import type { Command } from "commander";
import type { Context } from "../context.ts";
import { registerCompletion } from "./completion.ts";
import { registerDoctor } from "./doctor.ts";
import { registerLogs } from "./logs.ts";
import { registerService } from "./service.ts";

export function register(program: Command, context: Context): void {
  registerLogs(program, context);
  registerDoctor(program, context);
  registerService(program, context);
  registerCompletion(program, context);
}
