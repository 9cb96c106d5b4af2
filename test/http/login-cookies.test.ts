import { expect, test } from "vitest";
import { FAILURE_PAUSE_MS, FREE_FAILURES, WAITING_MAX } from "../../src/broker/access/login-throttle.ts";
import { LoginCookies } from "../../src/protocols/http/login-cookies.ts";
import { ManualClock } from "../../src/server/manual-clock.ts";

const USER = { name: "ops" };
const CALLER = { address: "192.0.2.1", isLoopback: false };
const requestWith = (cookie = "") => new Request("http://localhost/", { headers: { cookie } });

/** The logins of two nodes, and how often either has asked the other. */
function pair() {
  const clock = new ManualClock();
  const answerers = [];
  const asked = { count: 0 };
  function offer(_name, answer) {
    answerers.push(answer);
    return {
      async askAll(question) {
        asked.count++;
        return { answers: answerers.map((answerer) => answerer(question)) };
      },
    };
  }
  const node = { clock, cluster: { offer }, directory: { records: { get: () => USER } } };
  const [issuer, other] = [new LoginCookies(node), new LoginCookies(node)];
  const logIn = () => requestWith(issuer.issue(requestWith(), USER).split(";")[0]);
  return { clock, asked, issuer, other, logIn };
}

test("made-up cookies soon stop reaching other nodes, and hold up neither a known cookie nor another address", async () => {
  const { clock, asked, other, logIn } = pair();
  const known = logIn();
  await other.userOf(known, CALLER);
  const guess = (n) => other.userOf(requestWith(`leveret=guess${n}`), CALLER);
  for (let n = 0; n < FREE_FAILURES; n++) await guess(n);

  asked.count = 0;
  const flood = Array.from({ length: 4 * WAITING_MAX }, (_, n) => guess(n));
  await Promise.all(flood.slice(WAITING_MAX));
  await clock.advance(FAILURE_PAUSE_MS - 1, () => true);
  expect(asked.count).toBe(1);
  expect(await other.userOf(known, CALLER)).toBe(USER);
  expect(await other.userOf(logIn(), { ...CALLER, address: "192.0.2.2" })).toBe(USER);
});

test("a logout holds at once on a node that has seen the cookie", async () => {
  const { issuer, other, logIn } = pair();
  const request = logIn();
  expect(await other.userOf(request, CALLER)).toBe(USER);
  await issuer.revoke(request);
  expect(await other.userOf(request, CALLER)).toBeUndefined();
});
