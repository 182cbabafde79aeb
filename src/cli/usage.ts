import type { Command, CommanderError } from "commander";
import type { ErrorInfo } from "../common/errors.ts";

export const AFTER_DASHES = "Put the server's command, with its own options, after `--`.";

/** Commander's complaint about the command line, in the shape of our other errors. */
export function explainUsage(error: CommanderError, command: Command): ErrorInfo {
  const [complaint = "", suggestion] = error.message.replace(/^error: /, "").split("\n(");
  const message =
    error.code === "commander.help"
      ? "A command is missing."
      : `${complaint.charAt(0).toUpperCase()}${complaint.slice(1).replace(/\.?$/, ".")}`;
  const name = fullName(command);
  const steps = [
    suggestion?.slice(0, -1),
    error.code === "commander.unknownOption" && command.usage().includes("-- ") && AFTER_DASHES,
    /(missing|excess)Argument/.test(error.code) && `Usage: ${name} ${command.usage()}.`,
    `See \`${name} --help\`.`,
  ];
  return { code: "usage", message, hint: steps.filter(Boolean).join(" ") };
}

const fullName = (command: Command): string =>
  command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
