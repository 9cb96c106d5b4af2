import { expect, onTestFinished, test } from "vitest";
import { History } from "../../src/broker/stats/history.ts";
import { Sampler, Series } from "../../src/broker/stats/sampler.ts";
import { Rates } from "../../src/protocols/http/views/rates.ts";
import { ManualClock } from "../../src/server/manual-clock.ts";

/** One counter, sampled by a manual clock that stands at a whole minute. */
async function sampledCounter() {
  const clock = new ManualClock();
  const advance = (ms: number) => clock.advance(ms, () => true);
  await advance(60_000 - (clock.nowMs() % 60_000));
  const subject = { count: 0 };
  const series = new Series(
    () => [subject],
    ({ count }) => [count],
  );
  const sampler = new Sampler(clock, [series], (error) => expect.fail(String(error)));
  onTestFinished(() => sampler.stop());
  return {
    clock,
    async run(seconds: number, perSecond: number) {
      for (let second = 0; second < seconds; second++) {
        subject.count += perSecond;
        await advance(1000);
      }
    },
    show(query = "", overrides = {}) {
      const rates = new Rates({ node: { statistics: { sampler } }, query: new URLSearchParams(query) });
      return rates.others("data_rates", { count: 0 }, { ...series.figuresOf(subject), ...overrides }).count_details;
    },
  };
}

test("a rate follows the last five to ten seconds, and falls to 0", async () => {
  const { run, show } = await sampledCounter();
  await run(2, 100);
  expect(show().rate).toBe(100);
  await run(15, 40);
  expect(show().rate).toBe(40);
  await run(10, 0);
  expect(show().rate).toBe(0);
});

test("samples run from the newest back to the start", async () => {
  const { run, show } = await sampledCounter();
  await run(20, 3);
  const { samples, avg, avg_rate } = show("data_rates_age=60&data_rates_incr=10");
  expect([samples.map(({ sample }) => sample), avg, avg_rate]).toEqual([[60, 30, 0], 30, 3]);
  expect(samples[0].timestamp - samples[1].timestamp).toBe(10_000);
});

test("samples that have been forgotten are left out, not shown as 0", async () => {
  const { run, show, clock } = await sampledCounter();
  await run(20, 3);
  const forgetful = { knownFromMs: clock.nowMs() - 10_000 };
  expect(show("data_rates_age=60&data_rates_incr=10", forgetful).samples.map(({ sample }) => sample)).toEqual([60, 30]);
});

test("a history stays small, and exact at the steps of each tier", () => {
  const tiers = [
    { stepMs: 5, spanMs: 60 },
    { stepMs: 60, spanMs: 600 },
  ];
  const history = new History();
  for (let time = 5; time <= 6000; time += 5) {
    history.add(time, [time]);
    history.thin(time, tiers);
  }
  expect(history.size).toBeLessThanOrEqual(24);
  for (const time of [6000, 5995, 5945, 5880, 5400]) expect(history.at(time)).toEqual([time]);
  expect(history.knownFromMs).toBe(5340);
});
