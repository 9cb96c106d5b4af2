import type { User } from "../../broker/access/entries.ts";
import { AmqpError } from "../../message/errors.ts";
import type { Host, Peer } from "../transport/host.ts";
import type { pb } from "./wire/frames.ts";

export async function identify({ username, password }: pb.Login, peer: Peer, { broker }: Host): Promise<User> {
  const { authenticator } = broker.directory;
  const user =
    username === ""
      ? authenticator.logInByCertificate(peer)
      : await authenticator.logIn({ username, password: Buffer.from(password) }, peer);
  if (user) return user;
  throw new AmqpError("ACCESS_REFUSED", "Login was refused. For details see the broker's log.");
}
