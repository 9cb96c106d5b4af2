import fc from "fast-check";
import { expect, test } from "vitest";
import { Unacked } from "../../src/broker/channel/unacked.ts";
import { stableHash } from "../../src/broker/collections/hash.ts";
import { HashIndex } from "../../src/broker/collections/hash-index.ts";
import { KeyWindow } from "../../src/broker/collections/key-window.ts";
import { NumberDeque } from "../../src/broker/collections/number-deque.ts";
import { SeqColumn } from "../../src/broker/collections/seq-column.ts";
import { firstIndexWhere } from "../../src/broker/collections/sorted.ts";
import { TimeHeap } from "../../src/broker/collections/time-heap.ts";
import { Timers } from "../../src/broker/timers.ts";
import { runs } from "./arbitraries.ts";

/** Runs lists of `[action, amount, other amount]` against what `start` returns. */
function forAllSteps(actions, amount, count, start) {
  const steps = fc.array(fc.tuple(fc.constantFrom(...actions), amount, amount), { maxLength: 30, size: "max" });
  const holds = (list) => {
    const step = start();
    for (const each of list) step(...each);
  };
  fc.assert(fc.property(steps, holds), runs(count));
}

/** Mostly small, but now and then enough to make a collection grow and shrink. */
const bursts = (max) => fc.oneof({ arbitrary: fc.nat(20), weight: 8 }, fc.nat(max));
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test("NumberDeque behaves as an array", () => {
  forAllSteps(["push", "shift"], bursts(10_000), 20, () => {
    const deque = new NumberDeque();
    const model = [];
    let next = 0;
    return (action, count) => {
      if (action === "push") times(count, () => deque.push(model[model.push(next++) - 1]));
      else expect(times(Math.min(count, model.length), () => deque.shift()).join()).toBe(model.splice(0, count).join());
      expect(times(deque.length, (index) => deque.at(index)).join()).toBe(model.join());
    };
  });
});

test("TimeHeap behaves as a sorted array", () => {
  forAllSteps(["push", "push", "pop", "filter"], bursts(40_000), 5, () => {
    const heap = new TimeHeap();
    let model = [];
    let nextId = 0;
    return (action, count, salt) => {
      if (action === "push") {
        const added = times(count, (index) => ({ ms: (index * 7919 + salt) % 1000, id: nextId++ }));
        for (const { ms, id } of added) heap.push(ms, id);
        model = model.concat(added).sort((a, b) => a.ms - b.ms || a.id - b.id);
      } else if (action === "filter") {
        heap.filter((id) => id % (count + 1) !== 0);
        model = model.filter(({ id }) => id % (count + 1) !== 0);
      } else {
        const expected = model.splice(0, count).map(({ id }) => id);
        expect(expected.map(() => heap.pop()).join()).toBe(expected.join());
      }
      expect([heap.size, heap.firstMs]).toEqual([model.length, model[0]?.ms ?? Infinity]);
    };
  });
});

test("SeqColumn behaves as a Map", () => {
  const seqs = [0, 1, 127, 128, 511, 512, 513, 2 ** 15, 2 ** 31, 2 ** 40];
  forAllSteps(["set", "set", "delete", "keepOnly"], fc.constantFrom(...seqs), 100, () => {
    const column = new SeqColumn();
    const model = new Map();
    return (action, seq, other) => {
      if (action === "keepOnly") {
        column.keepOnly([seq, other]);
        for (const key of model.keys()) if (key !== seq && key !== other) model.delete(key);
      } else for (const each of [column, model]) each[action](seq, (seq % 2 ? other : 0 - other) / (seq === 1 ? 4 : 1));
      expect(seqs.map((each) => column.get(each))).toEqual(seqs.map((each) => model.get(each)));
    };
  });
});

test("HashIndex behaves as a Map", () => {
  const hashes = times(10_000, (index) => stableHash(`${index}`));
  forAllSteps(["set", "delete"], fc.oneof(fc.nat(50), fc.noBias(fc.nat(hashes.length))), 10, () => {
    const index = new HashIndex();
    const model = new Map();
    return (action, from, to) => {
      for (const hash of hashes.slice(from, to)) for (const each of [index, model]) each[action](hash, from);
      expect(hashes.filter((hash) => index.get(hash) !== model.get(hash))).toEqual([]);
    };
  });
});

test("Unacked behaves as a list in tag order", () => {
  forAllSteps(["add", "remove", "restore"], bursts(3000), 20, () => {
    const unacked = new Unacked();
    let model = [];
    let removed = [];
    let tag = 0;
    return (action, count, other) => {
      if (action === "add") {
        for (let i = 0; i < count; i++) {
          tag += 1 + (other % 2);
          model.push({ tag, consumer: "consumer", seq: 3 * tag, deadlineMs: other % 3 ? Infinity : 1e9 - tag });
          unacked.add(...Object.values(model.at(-1)));
        }
      } else if (action === "remove") {
        removed = model.splice(other % 5, count);
        for (const delivery of removed) unacked.remove(unacked.slotOf(delivery.tag));
        unacked.tidy();
        expect(removed.filter((delivery) => unacked.slotOf(delivery.tag) >= 0)).toEqual([]);
      } else {
        unacked.restore(removed);
        model = model.concat(removed.splice(0)).sort((a, b) => a.tag - b.tag);
      }
      const found = model.map((delivery) => unacked.deliveryAt(unacked.slotOf(delivery.tag)));
      expect([unacked.count, JSON.stringify(found)]).toEqual([model.length, JSON.stringify(model)]);
      expect(unacked.mostUrgent()).toEqual(model.findLast(({ deadlineMs }) => deadlineMs < Infinity));
    };
  });
});

test("firstIndexWhere agrees with a linear search", () => {
  for (let end = 0; end < 10; end++) {
    for (let first = 0; first < 12; first++) {
      expect(firstIndexWhere(0, end, (index) => index >= first)).toBe(Math.min(first, end));
    }
  }
});

test("stableHash, which stored groups depend on, has not changed", () => {
  expect(["", "a", "tenant-42", "\xff\x00"].map(stableHash)).toEqual([
    5164705769668459, 4688906797393226, 2892477915357602, 5707170148086798,
  ]);
});

test("Timers fire each deadline once, on time, under one real timer", () => {
  forAllSteps(["set", "set", "setIfEarlier", "cancel", "advance"], fc.nat(11), 200, () => {
    let nowMs = 0;
    const wakes = new Set();
    const after = (delayMs, callback) => {
      const wake = { atMs: nowMs + delayMs, callback };
      wakes.add(wake);
      return () => wakes.delete(wake);
    };
    const timers = new Timers({ nowMs: () => nowMs, after }, expect.unreachable);
    const fired = [];
    const all = times(12, (id) => timers.create(() => fired.push(id)));
    const model = all.map(() => Infinity);
    timers.start();
    return (action, id, ms) => {
      const atMs = nowMs + 1 + ms;
      if (action !== "advance") {
        all[id][action](atMs);
        model[id] = { set: atMs, setIfEarlier: Math.min(atMs, model[id]), cancel: Infinity }[action];
      }
      while (action === "advance" && nowMs < atMs) {
        nowMs++;
        for (const wake of [...wakes]) if (wake.atMs <= nowMs && wakes.delete(wake)) wake.callback();
        const due = [...model.keys()].filter((each) => model[each] === nowMs);
        expect(fired.splice(0).sort((a, b) => a - b)).toEqual(due);
        for (const each of due) model[each] = Infinity;
      }
      expect(wakes.size).toBeLessThanOrEqual(1);
    };
  });
});

test("KeyWindow behaves as an array that is searched", () => {
  forAllSteps(["push", "push", "shift", "erase"], bursts(600), 20, () => {
    const window = new KeyWindow();
    window.first = 2 ** 30 - 100; // Its numbers wrap around there.
    const model = [];
    const everPushed = [];
    return (action, count, salt) => {
      times(action === "push" ? count : Math.min(count, model.length), (index) => {
        const position = (index * 31 + salt) % model.length;
        const key = (index + salt) % 9 ? `${everPushed.length}`.padEnd((index * salt) % 256, "\xff") : undefined;
        if (action === "shift") {
          window.shift();
          model.shift();
        } else if (action === "erase") {
          window.erase(position);
          model[position] = undefined;
        } else {
          window.push(key);
          model.push(key);
          if (key) everPushed.push(key);
        }
      });
      const positions = new Map(model.map((key, index) => [key, index]));
      expect(everPushed.map((key) => window.indexOf(key)).join()).toBe(
        everPushed.map((key) => positions.get(key) ?? -1).join(),
      );
      expect(window.length).toBe(model.length);
    };
  });
});
