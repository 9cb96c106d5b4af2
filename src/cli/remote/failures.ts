import { CommandError, Exit } from "../exit.ts";
import type { Target } from "./target.ts";

const NOT_HTTP = "what answers is not HTTP. Give the HTTP port, not the AMQP one";
const UNTRUSTED = "its certificate is not trusted. Name the authority with --ca";

const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: "nothing listens there. Start a broker with 'leveret serve', or name another with --url",
  ENOTFOUND: "the host name is unknown",
  HPE_INVALID_CONSTANT: NOT_HTTP,
  EPROTO: "the TLS handshake failed. Is this the HTTPS port?",
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
};

export function unreachable({ url }: Target, why: string): CommandError {
  return new CommandError(Exit.unreachable, `cannot reach a broker at ${url.origin}: ${why}`);
}

export function unreachableBy(target: Target, { code = "", message }: NodeJS.ErrnoException): CommandError {
  return unreachable(target, CAUSES[code] ?? message);
}

export function refused({ user }: Target, why: string): CommandError {
  return new CommandError(Exit.refused, `the broker refused user '${user}': ${why}`);
}
