import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import type { Backend, JournalPosition } from "../../src/storage/backend.ts";

const MIB = 1024 * 1024;

/** Makes an empty place for data, and resolves to a function that opens a backend on it. */
export type NewPlace = () => Promise<() => Promise<Backend>>;

/** Opens a backend in the order in which a shard does. */
async function recover(open: () => Promise<Backend>, from?: JournalPosition) {
  const backend = await open();
  const catalog = await backend.catalog.load();
  const batches: Buffer[] = [];
  await backend.journal.replay(from, (records) => batches.push(Buffer.from(records)));
  return { backend, catalog, batches };
}

async function writeFile({ chunks }: Backend, fileId: number, ...pieces: Buffer[]) {
  const writer = await chunks.create(fileId);
  for (const piece of pieces) await writer.write(piece);
  await writer.finish(true);
}

const bytesOf = (text: string) => Buffer.from(text);
const inBase64 = (buffers: Buffer[]) => buffers.map((bytes) => bytes.toString("base64"));

/** What every backend must do while it is open. */
export function describeBackend(newPlace: NewPlace): void {
  const backendTest = (name: string, run: (backend: Backend) => Promise<void>) =>
    test(name, async () => {
      const { backend } = await recover(await newPlace());
      await run(backend).finally(() => backend.close());
    });

  describe("while open", () => {
    test("a new backend is empty, and has room", async () => {
      const { backend, catalog, batches } = await recover(await newPlace());
      expect([catalog.size, batches, await backend.chunks.list()]).toEqual([0, [], []]);
      expect(await backend.freeBytes()).toBeGreaterThan(0);
      await backend.close();
    });

    backendTest("any range of a file reads back, across the pieces it was written in", async (backend) => {
      const pieces = [randomBytes(10), randomBytes(1), randomBytes(5 * MIB), randomBytes(3000)];
      await writeFile(backend, 7, ...pieces);
      const whole = Buffer.concat(pieces);
      const offsets = [0, 9, 10, 11, 4 * MIB + 10, 4 * MIB + 11, 5 * MIB + 10, whole.length - 1, whole.length];
      for (const offset of offsets) {
        for (const length of [0, 1, 2, 4000]) {
          const read = await backend.chunks.read(7, offset, length);
          expect(read.toString("hex"), `${length} at ${offset}`).toBe(whole.toString("hex", offset, offset + length));
        }
      }
      expect((await backend.chunks.read(7, 0, whole.length + 1)).equals(whole)).toBe(true);
    });

    backendTest("a buffer may be reused once it is written", async ({ chunks }) => {
      const writer = await chunks.create(1);
      const buffer = bytesOf("ab");
      await writer.write(buffer);
      await writer.write(buffer.fill("c"));
      await writer.finish(false);
      expect(String(await chunks.read(1, 0, 4))).toBe("abcc");
    });

    backendTest("a file that is discarded or removed is gone, and no other", async (backend) => {
      for (const id of [1, 2, 2 ** 33]) await writeFile(backend, id, bytesOf(`file ${id}`));
      const unfinished = await backend.chunks.create(3);
      await unfinished.write(bytesOf("half"));
      await unfinished.discard();
      await backend.chunks.remove(1);
      expect(new Set(await backend.chunks.list())).toEqual(new Set([2, 2 ** 33]));
      expect(String(await backend.chunks.read(2, 0, 99))).toBe("file 2");
    });

    backendTest("a file that is set aside, even twice, is readable until it is removed", async (backend) => {
      await writeFile(backend, 1, bytesOf("damaged"));
      await Promise.all([backend.chunks.setAside(1), writeFile(backend, 2, bytesOf("sound"))]);
      await backend.chunks.setAside(1);
      expect(String(await backend.chunks.read(1, 0, 99))).toBe("damaged");
      await backend.chunks.remove(1);
      expect(await backend.chunks.list()).toEqual([2]);
    });
  });
}

/** What a backend must also do if its data outlives it. */
export function describeLastingBackend(newPlace: NewPlace): void {
  describe("when opened again", () => {
    test("batches of any size and content come back in order, over several runs", async () => {
      const open = await newPlace();
      const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
      const written: Buffer[] = [];
      for (const run of [[everyByte, Buffer.alloc(0), randomBytes(9 * MIB), bytesOf("\\x00")], [randomBytes(9)], []]) {
        const { backend, batches } = await recover(open);
        expect(inBase64(batches)).toEqual(inBase64(written));
        for (const batch of run) await backend.journal.append(batch, true);
        written.push(...run);
        await backend.close();
      }
    });

    test.each([false, true])("replay begins at a mark (released: %s)", async (isReleased) => {
      const open = await newPlace();
      const { backend } = await recover(open);
      for (let i = 0; i < 9; i++) await backend.journal.append(bytesOf("before"), false);
      const position = await backend.journal.mark();
      for (const text of ["one", "two"]) await backend.journal.append(bytesOf(text), false);
      if (isReleased) await backend.journal.release(position);
      await backend.close();

      const again = await recover(open, JSON.parse(JSON.stringify(position)));
      expect(again.batches.map(String)).toEqual(["one", "two"]);
      await again.backend.close();
    });

    test("the catalog has the last value of each key", async () => {
      const open = await newPlace();
      const { backend } = await recover(open);
      const expected = new Map(Array.from({ length: 10_001 }, (_, i) => [`segment/8/${i}`, randomBytes(i % 5)]));
      await backend.catalog.commit(new Map([...expected, ["gone", bytesOf("soon")], ["log/8", bytesOf("1")]]));
      expected.set("log/8", bytesOf("2")).set(`it's "{NULL}", \\ é`, bytesOf("\0\\'"));
      const changed = [...expected].slice(-2);
      await backend.catalog.commit(new Map([...changed, ["gone", undefined], ["never there", undefined]]));
      await backend.close();

      const again = await recover(open);
      const lines = (rows: Map<string, Buffer>) => [...rows].map(([key, value]) => `${key} ${value.toString("hex")}`);
      expect(lines(again.catalog).sort()).toEqual(lines(expected).sort());
      await again.backend.close();
    });

    test("finished files are still there", async () => {
      const open = await newPlace();
      const { backend } = await recover(open);
      await writeFile(backend, 1, bytesOf("kept"));
      await backend.close();

      const again = await recover(open);
      expect(await again.backend.chunks.list()).toEqual([1]);
      expect(String(await again.backend.chunks.read(1, 0, 99))).toBe("kept");
      await again.backend.close();
    });
  });
}
