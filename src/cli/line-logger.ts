import type { LogFields, Logger } from "../broker/logger.ts";

function write(level: string, fields: LogFields, message: string): void {
  // As JSON, so that a name from a client cannot forge a line or control the terminal.
  const details = Object.entries(fields).map(
    ([key, value]) => ` ${key}=${JSON.stringify(value instanceof Error ? value.stack : value)}`,
  );
  process.stderr.write(`${new Date().toISOString()} ${level} ${message}${details.join("")}\n`);
}

/** One line for each event, on standard error. */
export const LINE_LOGGER: Logger = {
  info: (fields, message) => write("info", fields, message),
  warn: (fields, message) => write("warn", fields, message),
  error: (fields, message) => write("error", fields, message),
};
