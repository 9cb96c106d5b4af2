export type LogFields = Readonly<Record<string, unknown>>;

/** The part of pino's interface that the broker uses, so a pino logger can be passed as it is. */
export interface Logger {
  info(fields: LogFields, message: string): void;
  warn(fields: LogFields, message: string): void;
  error(fields: LogFields, message: string): void;
}

export const SILENT_LOGGER: Logger = { info() {}, warn() {}, error() {} };
