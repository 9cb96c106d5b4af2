import type { DirectoryStore } from "../../broker/access/directory.ts";

export function memoryDirectoryStore(): DirectoryStore {
  const rows = new Map<string, Buffer>();
  return {
    load: async () => new Map(rows),
    async commit(changes) {
      for (const [key, value] of changes) {
        if (value === undefined) rows.delete(key);
        else rows.set(key, value);
      }
    },
  };
}
