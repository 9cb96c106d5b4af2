import { type ByteString, bytesEqual, toText } from "../../message/block.ts";
import type { Message } from "../../message/message.ts";

const KEPT_MAX = 200;

export interface Origin {
  readonly user: string;
  /** Undefined for a publish over HTTP. */
  readonly connection: string | undefined;
}

export interface Dropped {
  readonly exchange: string;
  readonly routingKey: string;
  readonly atMs: number;
  /** Undefined for a message that an exchange had delayed. */
  readonly origin: Origin | undefined;
}

/** Remembers the latest messages that reached no queue. A flood to one address allocates nothing. */
export class Unroutable {
  readonly #addresses: ByteString[] = [];
  readonly #timesMs: number[] = [];
  readonly #origins: (Origin | undefined)[] = [];
  #lastAddress = "";
  #next = 0;

  record({ block, addressAt, addressBytes, publishedMs }: Message, origin: Origin | undefined): void {
    if (!bytesEqual(block, addressAt, addressBytes, this.#lastAddress)) {
      this.#lastAddress = block.bytes.toString("latin1", addressAt, addressAt + addressBytes);
    }
    const slot = this.#next;
    this.#addresses[slot] = this.#lastAddress;
    this.#timesMs[slot] = publishedMs;
    this.#origins[slot] = origin;
    this.#next = (slot + 1) % KEPT_MAX;
  }

  /** Newest first. */
  latest(): Dropped[] {
    const all = this.#addresses.map((address, slot) => {
      const keyLengthAt = 1 + address.charCodeAt(0);
      return {
        exchange: toText(address.slice(1, keyLengthAt)),
        routingKey: toText(address.slice(keyLengthAt + 1)),
        atMs: this.#timesMs[slot] as number,
        origin: this.#origins[slot],
      };
    });
    return [...all.slice(this.#next), ...all.slice(0, this.#next)].reverse();
  }
}
