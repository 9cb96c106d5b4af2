import { expect } from "vitest";
import { dialRaw, leveretTest, sharedBroker } from "../support/broker.ts";

const broker = sharedBroker();

leveretTest.for([
  { send: "connection.secure-ok", response: "\0guest\0guest", answer: { name: "connection.tune" } },
  { send: "connection.secure-ok", response: "\0guest\0wrong", answer: { name: "connection.close", code: 403 } },
  { send: "connection.secure-ok", response: "", answer: { name: "connection.close", code: 403 } },
  { send: "connection.tune-ok", answer: { name: "connection.close", code: 503 } },
])(
  "a client that holds its response back is challenged: $send gets $answer.name",
  async ({ send, response, answer }) => {
    const raw = dialRaw(broker);
    expect(await raw.login({ response: "" })).toMatchObject({ name: "connection.secure", challenge: "" });
    expect(await raw.call(send, { response })).toMatchObject(answer);
  },
);
