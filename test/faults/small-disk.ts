import { fstatSync, promises, readdirSync, statSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { tempFolder } from "../support/child-broker.ts";

export const MIB = 1024 * 1024;

/**
 * A folder on a volume of this size, as far as Node's file API goes: a real one would need root. `otherBytes` is what
 * other programs use of it. SQLite does not write through Node, so its files count but are never refused.
 */
export async function smallDisk(bytes: number) {
  const dataDir = tempFolder();
  const sizeOf = (name) => statSync(join(dataDir, name), { throwIfNoEntry: false })?.size ?? 0;
  const usedBytes = () => readdirSync(dataDir).reduce((sum, name) => sum + sizeOf(name), 0);
  const disk = { dataDir, otherBytes: 0, refusals: 0, showsOnlyAfterRefusal: false, usedBytes };
  const freeBytes = () => Math.max(0, bytes - disk.otherBytes - usedBytes());

  const probe = await promises.open(import.meta.filename);
  const handles = Object.getPrototypeOf(probe);
  await probe.close();
  const { writev } = handles;
  // Not a spy, which would keep every buffer that it was called with.
  handles.writev = async function (buffers, position) {
    const end = buffers.reduce((sum, { length }) => sum + length, position);
    if (end - fstatSync(this.fd).size <= freeBytes()) return writev.call(this, buffers, position);
    disk.refusals++;
    throw Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" });
  };
  const shownBytes = () => (disk.showsOnlyAfterRefusal && disk.refusals === 0 ? bytes : freeBytes());
  const statfs = vi.spyOn(promises, "statfs").mockImplementation(async () => ({ bavail: shownBytes(), bsize: 1 }));
  syncBuiltinESMExports();
  onTestFinished(() => {
    handles.writev = writev;
    statfs.mockRestore();
    syncBuiltinESMExports();
  });
  return disk;
}
