import { printable } from "../printable.ts";
import { type Cell, type Columns, fieldLines, tableLines } from "./table.ts";

const LINE_BREAK = Buffer.from("\n");

export interface OutputStream {
  readonly isTTY?: boolean;
  write(bytes: string | Uint8Array, callback: (error?: Error | null) => void): unknown;
}

/** Text with its line breaks and tabs, and nothing else that a terminal would act on. */
export function printableLines(text: string): string[] {
  return text.split(/\r?\n/).map((line) => line.split("\t").map(printable).join("\t"));
}

/** A command's result: for people, or as JSON. Each method resolves once the system has taken what it wrote. */
export class Output {
  readonly isJson: boolean;
  readonly #stream: OutputStream;

  constructor(stream: OutputStream, isJson: boolean) {
    this.#stream = stream;
    this.isJson = isJson;
  }

  /** `value` as JSON, or else the lines, which must already be printable. */
  show(value: unknown, lines: () => readonly string[]): Promise<void> {
    return this.#writeLines(this.isJson ? printableLines(JSON.stringify(value, undefined, 2)) : lines());
  }

  /** Says what was done. */
  say(sentence: string, value: object = { ok: true }): Promise<void> {
    return this.show(value, () => [printable(sentence)]);
  }

  table<Row>(rows: readonly Row[], plural: string, columns: Columns<Row>): Promise<void> {
    return this.show(rows, () => (rows.length > 0 ? tableLines(rows, columns) : [`No ${plural}.`]));
  }

  fields(value: unknown, fields: Readonly<Record<string, Cell>>): Promise<void> {
    return this.show(value, () => fieldLines(fields));
  }

  /** Some of a series of JSON values, each on a line. */
  jsonLines(values: readonly unknown[]): Promise<void> {
    return this.#writeLines(values.map((value) => printable(JSON.stringify(value))));
  }

  /** Each with a line break. A file or a pipe gets the bytes as they are, and a terminal as text. */
  bodies(bodies: readonly Uint8Array[]): Promise<void> {
    const bytes = Buffer.concat(bodies.flatMap((body) => [body, LINE_BREAK]));
    return this.#write(this.#stream.isTTY ? printableLines(bytes.toString()).join("\n") : bytes);
  }

  #writeLines(lines: readonly string[]): Promise<void> {
    return this.#write(`${lines.join("\n")}\n`);
  }

  #write(data: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => this.#stream.write(data, (error) => (error ? reject(error) : resolve())));
  }
}
