import { styleText } from "node:util";
import type { LogFields, Logger } from "../../broker/logger.ts";
import { printable } from "../printable.ts";
import type { ServeSettings } from "./serve-settings.ts";

type Level = keyof Logger;

export interface LogStream {
  readonly isTTY?: boolean;
  hasColors?(): boolean;
  write(line: string): unknown;
}

const LEVELS: readonly Level[] = ["info", "warn", "error"];
const COLOURS = { info: "green", warn: "yellow", error: "red" } as const;

const SECRET_FIELD = /pass(word|phrase)|secret|token|authorization|cookie/i;
const URL_PASSWORD = /(:\/\/[^\s:/@]*:)[^\s/]*@/g;
const HIDDEN = "***";

export function withoutPasswords(text: string): string {
  return text.replace(URL_PASSWORD, `$1${HIDDEN}@`);
}

/** Nothing should hand a secret to the log. This is for when something does. */
function loggable(key: string, value: unknown): unknown {
  if (SECRET_FIELD.test(key)) return HIDDEN;
  if (value instanceof Error) return withoutPasswords(value.stack ?? value.message);
  if (typeof value === "bigint") return String(value);
  return typeof value === "string" ? withoutPasswords(value) : value;
}

function jsonLine(level: Level, fields: LogFields, message: string): string {
  return printable(JSON.stringify({ time: new Date(), level, msg: message, ...fields }, loggable));
}

function textLine(level: Level, fields: LogFields, message: string, hasColours: boolean): string {
  const label = level.toUpperCase().padEnd(5);
  const details = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${key}=${JSON.stringify(loggable(key, value), loggable)}`);
  const event = printable(withoutPasswords(message) + details.join(""));
  return `${new Date().toISOString()} ${hasColours ? styleText(COLOURS[level], label) : label} ${event}`;
}

function logsText(stream: LogStream, { format }: ServeSettings["log"]): boolean {
  return format === "auto" ? Boolean(stream.isTTY) : format === "text";
}

/** Writes one line for each event. */
export function streamLogger(stream: LogStream, settings: ServeSettings["log"]): Logger {
  const line = logsText(stream, settings) ? textLine : jsonLine;
  const hasColours = stream.hasColors?.() ?? false;
  const writer = (level: Level): Logger[Level] =>
    LEVELS.indexOf(level) < LEVELS.indexOf(settings.level)
      ? () => {}
      : (fields, message) => stream.write(`${line(level, fields, message, hasColours)}\n`);
  return { info: writer("info"), warn: writer("warn"), error: writer("error") };
}
