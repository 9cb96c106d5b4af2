import { rowChecksum } from "../sqlite-catalog.ts";
import { DATABASE_PAGE_BYTES as PAGE_BYTES } from "../write-ahead-log.ts";

/*
 * Takes rows straight out of a catalog's pages (sqlite.org/fileformat2.html), for when SQLite cannot: it gives up at
 * the first bad page, and with the root page it loses them all. The table is an index b-tree, so inner pages hold rows too.
 */
const PAGE_KINDS = new Map([
  [0x02, { cellPointersAt: 12, childPointerBytes: 4 }],
  [0x0a, { cellPointersAt: 8, childPointerBytes: 0 }],
]);
const CELL_COUNT_AT = 3;
const FIRST_FREE_TRUNK_AT = 32;
const OVERFLOW_BYTES = PAGE_BYTES - 4;
const LOCAL_MAX_BYTES = Math.floor(((PAGE_BYTES - 12) * 64) / 255) - 23;
const LOCAL_MIN_BYTES = Math.floor(((PAGE_BYTES - 12) * 32) / 255) - 23;

class Cursor {
  readonly #bytes: Buffer;
  #at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.#at = at;
  }

  varint(): number {
    for (let value = 0; ; ) {
      const byte = this.#bytes.readUInt8(this.#at++);
      value = value * 0x80 + (byte & 0x7f);
      if (byte < 0x80) return value;
    }
  }

  take(count: number): Buffer {
    this.#at += count;
    return this.#bytes.subarray(this.#at - count, this.#at);
  }
}

function pageOf(image: Buffer, number: number): Buffer {
  return image.subarray((number - 1) * PAGE_BYTES, number * PAGE_BYTES);
}

/** Damage makes offsets point anywhere. */
function unlessOutOfRange(read: () => void): void {
  try {
    read();
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
}

/** Pages that SQLite has given up. They still hold rows, which are out of date. */
function freePages(image: Buffer): Set<number> {
  const free = new Set<number>();
  unlessOutOfRange(() => {
    if (image.toString("latin1", 0, 6) !== "SQLite") return;
    for (let number = image.readUInt32BE(FIRST_FREE_TRUNK_AT); number > 0 && !free.has(number); ) {
      const trunk = pageOf(image, number);
      // A page of rows would begin with its kind, where a trunk has the top byte of a page number.
      if (trunk.readUInt8(0) !== 0) return;
      free.add(number);
      for (let i = 0; i < trunk.readUInt32BE(4); i++) free.add(trunk.readUInt32BE(8 + 4 * i));
      number = trunk.readUInt32BE(0);
    }
  });
  return free;
}

function payloadOf(image: Buffer, cell: Cursor): Buffer {
  const size = Math.min(cell.varint(), image.length);
  if (size <= LOCAL_MAX_BYTES) return cell.take(size);
  const filling = LOCAL_MIN_BYTES + ((size - LOCAL_MIN_BYTES) % OVERFLOW_BYTES);
  const local = cell.take(filling <= LOCAL_MAX_BYTES ? filling : LOCAL_MIN_BYTES);
  const parts = [local];
  for (let link = cell.take(4), read = local.length; read < size; read += OVERFLOW_BYTES) {
    link = pageOf(image, link.readUInt32BE(0));
    parts.push(link.subarray(4));
  }
  return Buffer.concat(parts, size);
}

/** A record is the size of its header, a type for each column, and then the columns. */
function rowOf(payload: Buffer): [key: string, value: Buffer] | undefined {
  const header = new Cursor(payload, 0);
  const columns = new Cursor(payload, header.varint());
  const key = columns.take((header.varint() - 13) / 2).toString();
  const value = columns.take((header.varint() - 12) / 2);
  const checksum = columns.take(payload.length).reduce((sum, byte) => sum * 0x100 + byte, 0);
  return key !== "" && rowChecksum(key, value) === checksum ? [key, value] : undefined;
}

/** Every row that matches its checksum. */
export function rowsInPages(image: Buffer): Map<string, Buffer> {
  const rows = new Map<string, Buffer>();
  const free = freePages(image);
  for (let number = 2; number * PAGE_BYTES <= image.length; number++) {
    const page = pageOf(image, number);
    const kind = PAGE_KINDS.get(page.readUInt8(0));
    if (kind === undefined || free.has(number)) continue;
    const pointersEnd = Math.min(PAGE_BYTES, kind.cellPointersAt + 2 * page.readUInt16BE(CELL_COUNT_AT));
    for (let at = kind.cellPointersAt; at < pointersEnd; at += 2) {
      unlessOutOfRange(() => {
        const row = rowOf(payloadOf(image, new Cursor(page, page.readUInt16BE(at) + kind.childPointerBytes)));
        if (row) rows.set(...row);
      });
    }
  }
  return rows;
}
