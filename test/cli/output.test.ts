import { afterEach, expect, test, vi } from "vitest";
import { Output } from "../../src/cli/output/output.ts";
import { withProgress } from "../../src/cli/output/progress.ts";
import { tableLines } from "../../src/cli/output/table.ts";

const HOSTILE = "a\x1b]0;title\x07\r\x9b2J\u202eb";

function stream(isTTY: boolean) {
  const written: Buffer[] = [];
  const write = (data, done?) => {
    written.push(Buffer.from(data));
    done?.();
  };
  return { isTTY, write, text: () => Buffer.concat(written).toString() };
}

afterEach(() => void vi.useRealTimers());

test("a table lines up wide characters and numbers, and leaves out empty columns", () => {
  const rows = [
    ["订单", 5],
    ["cafe\u0301", 123456],
  ];
  expect(tableLines(rows, { name: (row) => row[0], notes: () => "", ready: (row) => row[1] })).toEqual([
    "NAME   READY",
    "订单       5",
    "cafe\u0301  123456",
  ]);
});

test.each([
  ["a table", (out) => out.table([HOSTILE], "things", { name: (name) => name })],
  ["fields", (out) => out.fields({}, { [HOSTILE]: HOSTILE })],
  ["a sentence", (out) => out.say(HOSTILE)],
  ["a body", (out) => out.bodies([Buffer.from(HOSTILE)])],
  ["a line of JSON", (out) => out.jsonLines([HOSTILE])],
])("%s cannot control a terminal", async (_, print) => {
  const terminal = stream(true);
  await print(new Output(terminal, false));
  expect(terminal.text()).toMatch(/^[ -~\n]+$/);
  expect(terminal.text()).toContain("a\\u001b]0;title");
});

test("JSON is escaped, and still says the same", async () => {
  const terminal = stream(true);
  await new Output(terminal, true).say("unused", { name: `${HOSTILE}\n\t` });
  expect(terminal.text()).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(terminal.text())).toEqual({ name: `${HOSTILE}\n\t` });
});

test.each([
  ["a terminal has one line, which is cleared", true, 400, "\r\x1b[Kbusy\r\x1b[Kbusy\r\x1b[K"],
  ["a log has a line now and then", false, 10_000, "busy\nbusy\n"],
  ["quick work shows nothing", true, 199, ""],
])("progress: %s", async (_, isTTY, ms, expected) => {
  vi.useFakeTimers();
  const shown = stream(isTTY);
  await withProgress(
    () => "busy",
    async () => vi.advanceTimersByTime(ms),
    shown,
  );
  vi.advanceTimersByTime(60_000);
  expect(shown.text()).toBe(expected);
});
