import { PassThrough, pipeline, type Readable } from "node:stream";
import { MESSAGE_CEILING_BYTES } from "../../server/settings/schema.ts";
import { formatBytes } from "../output/format.ts";

const READ_AHEAD_BYTES = 1024 * 1024;
const BATCH_MAX_LINES = 10_000;
/** The byte-order mark of UTF-8, as Latin-1 reads it. */
const BYTE_ORDER_MARK = "\xef\xbb\xbf";

/** The pieces of one body. It gives up on an input that no broker could take, before that fills the memory. */
class Pieces {
  #pieces: Buffer[] = [];
  #bytes = 0;

  add(piece: Buffer): void {
    this.#pieces.push(piece);
    this.#bytes += piece.length;
    if (this.#bytes > MESSAGE_CEILING_BYTES) {
      throw new Error(`the message is larger than any broker takes (${formatBytes(MESSAGE_CEILING_BYTES)})`);
    }
  }

  take(): Buffer {
    const whole = Buffer.concat(this.#pieces);
    this.#pieces = [];
    this.#bytes = 0;
    return whole;
  }
}

export async function wholeOf(source: Readable): Promise<Buffer> {
  const pieces = new Pieces();
  for await (const piece of source) pieces.add(piece);
  return pieces.take();
}

/** They pass through Latin-1, which keeps every byte as it is. */
function* batchesIn(bytes: Buffer): Iterable<Buffer[]> {
  const lines = bytes
    .toString("latin1")
    .split(/[\r\n]+/)
    .map((line) => (line.startsWith(BYTE_ORDER_MARK) ? line.slice(BYTE_ORDER_MARK.length) : line))
    .filter((line) => line !== "");
  for (let at = 0; at < lines.length; at += BATCH_MAX_LINES) {
    yield lines.slice(at, at + BATCH_MAX_LINES).map((line) => Buffer.from(line, "latin1"));
  }
}

/** The lines that are not empty, in batches of whatever came while the batch before was being dealt with. */
export async function* lineBatchesOf(source: Readable): AsyncIterable<Buffer[]> {
  const unfinished = new Pieces();
  // The loop hears of a failure.
  const readAhead = pipeline(source, new PassThrough({ readableHighWaterMark: READ_AHEAD_BYTES }), () => {});
  for await (const piece of readAhead as AsyncIterable<Buffer>) {
    const end = Math.max(piece.lastIndexOf("\n"), piece.lastIndexOf("\r")) + 1;
    if (end > 0) yield* batchesIn(Buffer.concat([unfinished.take(), piece.subarray(0, end)]));
    unfinished.add(piece.subarray(end));
  }
  yield* batchesIn(unfinished.take());
}
