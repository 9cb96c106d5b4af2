import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { nodeFileSystem } from "../../src/storage/local/node-file-system.ts";
import { tempFolder } from "../support/child-broker.ts";

const PAGE = 4096;

test.for([
  { what: "whole pages", writes: [[24, PAGE - 24], [PAGE]] },
  { what: "more than one direct write holds", writes: [[24, 2000 * PAGE, PAGE - 24], [PAGE]] },
  { what: "what a direct write refuses, and whole pages after it", writes: [[PAGE], [7], [PAGE - 7], [PAGE]] },
])("a synced file takes $what", async ({ writes }) => {
  const files = nodeFileSystem(tempFolder());
  for (const inline of [false, true]) {
    const file = await files.open(`${inline}`, "synced");
    let expected = Buffer.alloc(0);
    for (const sizes of writes) {
      const buffers = sizes.map((size) => Buffer.alloc(size, `${size} at ${expected.length};`));
      await file.write(buffers, expected.length, inline);
      expected = Buffer.concat([expected, ...buffers]);
    }
    await file.close();
    expect(readFileSync(files.pathOf(`${inline}`)).equals(expected)).toBe(true);
  }
});
