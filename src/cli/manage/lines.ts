import { createInterface } from "node:readline";
import { Readable } from "node:stream";

/** The byte-order mark of UTF-8, as Latin-1 reads it. */
const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;

/** The lines that are not empty, as bytes. They pass through Latin-1, which keeps every byte as it is. */
export async function* linesOf(source: Iterable<Buffer> | AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const input = Readable.from(source, { objectMode: false }).setEncoding("latin1");
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      const text = line.replace(BYTE_ORDER_MARK, "");
      if (text !== "") yield Buffer.from(text, "latin1");
    }
  } finally {
    input.destroy();
  }
}
