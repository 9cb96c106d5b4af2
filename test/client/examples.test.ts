import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { spawnNode } from "../support/child-broker.ts";
import { embedded } from "./support.ts";

const FOLDER = join(import.meta.dirname, "../../examples");

const OUTPUTS = {
  "work-queue.mjs": [
    "resized cat.png at attempt 1",
    "resized dog.png at attempt 2",
    "resized hare.png at attempt 1",
    "will retry: the image store is busy",
  ],
  "publish-subscribe.mjs": ["billing heard: closed on Monday", "shipping heard: closed on Monday"],
  "topics.mjs": [
    "shop.failures got order.failed",
    "shop.failures got payment.failed",
    "shop.orders got order.failed",
    "shop.orders got order.placed",
  ],
  "rpc.mjs": ["apple: 40 cents", "pear: 55 cents"],
};

test.for(readdirSync(FOLDER).filter((name) => name.endsWith(".mjs")))("%s", async (name) => {
  const { code, stdout, stderr } = await spawnNode(join(FOLDER, name), (await embedded()).url).ended;
  expect([code, stderr, stdout.trim().split("\n").sort()]).toEqual([0, "", OUTPUTS[name]]);
});
