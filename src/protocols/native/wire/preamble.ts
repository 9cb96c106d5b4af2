/** What a client sends first: "LEVERET" and the protocol's version. It is as long as AMQP's header. */
export const PREAMBLE: Uint8Array = new TextEncoder().encode("LEVERET\x01");
