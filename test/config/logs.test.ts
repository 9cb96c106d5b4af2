import { expect, test } from "vitest";
import { streamLogger } from "../../src/cli/serve/stream-logger.ts";

function logTo({ isTTY = false, level = "info", format = "auto" } = {}) {
  const lines: string[] = [];
  return { lines, logger: streamLogger({ isTTY, write: (line) => lines.push(line) }, { level, format }) };
}

test("a terminal gets a readable line", () => {
  const { lines, logger } = logTo({ isTTY: true });
  logger.warn({ queue: "orders", count: 3, absent: undefined }, "it is full");
  expect(lines).toEqual([expect.stringMatching(/^\d{4}-\S+Z WARN {2}it is full queue="orders" count=3\n$/)]);
});

test("anything else gets JSON", () => {
  const { lines, logger } = logTo();
  logger.error({ err: new Error("boom"), big: 1n }, "it broke");
  const err = expect.stringContaining("Error: boom");
  expect(JSON.parse(lines[0])).toEqual({ time: expect.any(String), level: "error", msg: "it broke", err, big: "1" });
});

test("events below the level are left out", () => {
  const { lines, logger } = logTo({ level: "warn" });
  for (const level of ["info", "warn", "error"]) logger[level]({}, "event");
  expect(lines.map((line) => JSON.parse(line).level)).toEqual(["warn", "error"]);
});

test.each(["text", "json"])("as %s, a name can neither forge a line nor control the terminal", (format) => {
  const { lines, logger } = logTo({ format });
  const name = "a\nb\r\x1b[2J\x9b\u202e\u2028";
  logger.info({ name }, name);
  expect(lines[0]).toMatch(/^[ -~]+\n$/);
  if (format === "json") expect(JSON.parse(lines[0]).name).toBe(name);
});

test.each(["text", "json"])("as %s, secrets are hidden", (format) => {
  const { lines, logger } = logTo({ format });
  const url = "postgres://app:hunter2@db/mq";
  logger.info({ password: "hunter2", user: { password_hash: "hunter2" }, url, err: new Error(url) }, `at ${url}`);
  expect(lines[0]).toContain("postgres://app:***@db/mq");
  expect(lines[0]).not.toContain("hunter2");
});
