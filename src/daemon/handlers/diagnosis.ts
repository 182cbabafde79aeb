import { LogReader } from "../../common/log-reader.ts";
import type { diagnosisMethods } from "../../ipc/methods/diagnosis.ts";
import type { HandlersOf, Services } from "../services.ts";

export function diagnosisHandlers(services: Services): HandlersOf<typeof diagnosisMethods> {
  const { home, redactor, access } = services;
  return {
    "logs.read": async ({ tail, ...filter }) => {
      const reader = new LogReader(home, filter);
      const lines = await reader.tail(tail).finally(() => reader.close());
      return { lines: redactor.redactValue(lines) };
    },

    "doctor.run": (_params, session) => ({
      findings: access.view(session).problems.map(({ file, server, message }) => ({
        area: "config" as const,
        level: "error" as const,
        server,
        message,
        fix: `Edit ${file}.`,
      })),
    }),
  };
}
