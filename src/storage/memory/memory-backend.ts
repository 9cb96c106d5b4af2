import type { Backend, ChunkBackend } from "../backend.ts";

function memoryChunks(): ChunkBackend {
  const files = new Map<number, Buffer>();
  return {
    list: async () => [...files.keys()],
    async create(fileId) {
      const parts: Buffer[] = [];
      return {
        write: async (bytes) => void parts.push(Buffer.from(bytes)),
        finish: async () => void files.set(fileId, Buffer.concat(parts)),
        discard: async () => {},
      };
    },
    read: async (fileId, offset, length) => (files.get(fileId) as Buffer).subarray(offset, offset + length),
    remove: async (fileId) => void files.delete(fileId),
    setAside: async () => {},
    nameOf: (fileId) => `chunk ${fileId} in memory`,
  };
}

/** Nothing will be recovered, so only chunks are kept. They hold a backlog in far less memory than objects do. */
export function memoryBackend(): Backend {
  return {
    journal: {
      replay: async () => {},
      append: async () => {},
      storedBytes: () => 0,
      mark: async () => [],
      release: async () => {},
    },
    catalog: { load: async () => new Map(), commit: async () => {} },
    chunks: memoryChunks(),
    freeBytes: async () => Infinity,
    close: async () => {},
  };
}
