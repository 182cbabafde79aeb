// The program with `call` and `call-tool` alone, for the launcher.
import { register } from "./commands/call.ts";
import { run } from "./program.ts";

void run(process.argv.slice(2), register);
