import type { Fields } from "../api/shapes.ts";

/** What is typed is read as JSON if it is JSON, and otherwise as text; so `5` is a number, and `"5"` is text. */
export function parseTyped(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    // A long ID, or a version such as 1.10, would not survive as a number.
    return typeof value === "number" && `${value}` !== text.trim() ? text : value;
  } catch {
    return text;
  }
}

/** The reverse of `parseTyped`. */
export const typedText = (value: unknown): string =>
  typeof value === "string" && parseTyped(value) === value ? value : JSON.stringify(value);

export class FormValues {
  readonly #data: FormData;

  constructor(form: HTMLFormElement) {
    this.#data = new FormData(form);
  }

  text(name: string): string {
    return this.all(name)[0] ?? "";
  }

  all(name: string): string[] {
    return this.#data.getAll(name) as string[];
  }

  isChecked(name: string): boolean {
    return this.#data.has(name);
  }

  file(name: string): File {
    return this.#data.get(name) as File;
  }

  /** What was typed into a `PairsField`. */
  pairs(name: string): Fields {
    const values = this.all(`${name}.value`);
    const pairs = this.all(`${name}.name`).map((key, at) => [key.trim(), parseTyped(values[at] ?? "")] as const);
    return Object.fromEntries(pairs.filter(([key]) => key !== ""));
  }
}
