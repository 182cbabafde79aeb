type LogMethod = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino that the daemon's parts use. Name a server in `server`, a call in `callId`. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}
