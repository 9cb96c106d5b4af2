const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\[\s*\]|\{\s*\}|[[\]{},:]|[^\s[\]{},:]+/g;
/** Deeper levels are not indented further, or the text would grow with the square of the depth. */
const DEPTH_MAX = 24;
const ROW_BYTES = 16;

export interface Piece {
  readonly text: string;
  readonly kind?: "key" | "string" | "literal";
}

function isJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

/** Indents the text itself: parsing it and writing it out again would round long numbers and reorder keys. */
export function layOutJson(text: string): Piece[] | undefined {
  if (!isJson(text)) return undefined;
  const tokens = text.match(JSON_TOKEN) ?? [];
  let depth = 0;
  const newLine = (change: number): string => {
    depth += change;
    return `\n${"  ".repeat(Math.min(depth, DEPTH_MAX))}`;
  };
  return tokens.map((token, at): Piece => {
    if (token === "{" || token === "[") return { text: token + newLine(1) };
    if (token === "}" || token === "]") return { text: newLine(-1) + token };
    if (token === ",") return { text: token + newLine(0) };
    if (token === ":") return { text: ": " };
    if (token.startsWith('"')) return { text: token, kind: tokens[at + 1] === ":" ? "key" : "string" };
    return { text: token, kind: "literal" };
  });
}

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");

export function hexDump(bytes: Uint8Array): string {
  return Array.from({ length: Math.ceil(bytes.length / ROW_BYTES) }, (_, row) => {
    const part = [...bytes.subarray(row * ROW_BYTES, (row + 1) * ROW_BYTES)];
    const digits = part.map((byte) => hex(byte, 2)).join(" ");
    const letters = String.fromCharCode(...part).replace(/[^ -~]/g, ".");
    return `${hex(row * ROW_BYTES, 6)}  ${digits.padEnd(ROW_BYTES * 3)} ${letters}`;
  }).join("\n");
}
