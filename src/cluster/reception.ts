import type { Duplex } from "node:stream";
import type { Directory } from "../broker/access/directory.ts";
import type { Limits } from "../broker/limits.ts";
import type { Logger } from "../broker/logger.ts";
import { AmqpError } from "../message/errors.ts";
import type { Peer } from "../protocols/transport/host.ts";
import { Greeting } from "./greeting.ts";
import type { Service } from "./holding.ts";
import type { NodeLink } from "./node-link.ts";
import type { Owner, Owners } from "./owners.ts";
import { shardOf } from "./placement.ts";
import { splice } from "./splice.ts";

export interface Acceptor {
  accept(socket: Duplex, peer: Peer): void;
}

export interface ReceptionParts {
  /** Serves no virtual host. It takes clients through their login, up to where they name one. */
  readonly lobby: Acceptor;
  readonly directory: Directory;
  readonly owners: Owners<Service & Acceptor>;
  readonly link: NodeLink;
  /** A client waits for a shard that has no owner as long as it may take over its handshake. */
  readonly limits: Pick<Limits, "handshakeMs" | "connections">;
  readonly logger: Logger;
}

function resumeWith(acceptor: Acceptor, socket: Duplex, peer: Peer): void {
  if (socket.destroyed) return;
  acceptor.accept(socket, { ...peer, isGreeted: true });
  socket.resume();
}

function refuseAsDown(vhost: string): never {
  throw new AmqpError("INTERNAL_ERROR", `vhost '${vhost}' is down: no node is serving it`);
}

/**
 * Leads each client to the shard of its virtual host, here or on another node. The shard hears everything from the
 * first byte on and checks the login itself, so nothing here depends on the protocol.
 */
export class Reception implements Acceptor {
  readonly #parts: ReceptionParts;
  /** Every client that has connected to this node, wherever it is served. */
  readonly #sockets = new Set<Duplex>();

  constructor(parts: ReceptionParts) {
    this.#parts = parts;
    parts.link.onStream((socket, query) => {
      const served = parts.owners.servedUnder(query.get("tenure") ?? "");
      return served && (() => resumeWith(served, socket, JSON.parse(query.get("peer") ?? "")));
    });
  }

  accept(socket: Duplex, peer: Peer): void {
    const { limits, logger } = this.#parts;
    if (this.#sockets.size >= limits.connections) {
      logger.warn({ limit: limits.connections }, "connection limit reached");
      socket.destroy();
      return;
    }
    this.#sockets.add(socket);
    socket.on("close", () => this.#sockets.delete(socket));
    const greeting = new Greeting(socket);
    const refer = (name: string): boolean => {
      const vhost = this.#parts.directory.records.get("vhost", name);
      if (vhost) greeting.release(() => void this.#lead(socket, peer, shardOf(vhost)));
      return vhost !== undefined;
    };
    this.#parts.lobby.accept(greeting, { ...peer, refer });
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  async #lead(socket: Duplex, peer: Peer, shardId: number): Promise<void> {
    if (socket.destroyed) return;
    const { owners, lobby, limits } = this.#parts;
    const waiting = new AbortController();
    const timer = setTimeout(() => waiting.abort(), limits.handshakeMs);
    socket.on("close", () => waiting.abort());
    try {
      await owners.reach(shardId, waiting.signal, {
        here: (served) => resumeWith(served, socket, peer),
        there: (owner, signal) => this.#passThrough(socket, peer, owner, signal),
      });
    } catch {
      resumeWith(lobby, socket, { ...peer, refer: refuseAsDown });
    }
    clearTimeout(timer);
  }

  async #passThrough(socket: Duplex, peer: Peer, owner: Owner, signal: AbortSignal): Promise<void> {
    const query = new URLSearchParams({ tenure: owner.tenure, peer: JSON.stringify(peer) });
    const upstream = await this.#parts.link.openStream(owner.address, query, signal);
    // An owner that has frozen, or lost its network, closes nothing.
    upstream.on(
      "close",
      this.#parts.owners.whenReplaced(owner, () => upstream.destroy()),
    );
    splice(socket, upstream);
    if (socket.destroyed) upstream.destroy();
  }
}
