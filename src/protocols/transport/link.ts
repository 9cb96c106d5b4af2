import type { Duplex } from "node:stream";
import { bulkRead, NODE_READ_BYTES } from "./bulk-read.ts";
import { type HeartbeatPeer, startHeartbeat } from "./heartbeat.ts";
import type { Host } from "./host.ts";
import { Output } from "./output.ts";

/** How long a client gets to read what is left and answer a close. */
const CLOSE_GRACE_MS = 2000;
/** A client that lets this many bytes of replies pile up unread is not read from either. */
const UNREAD_REPLIES_MAX_BYTES = 4 * 1024 * 1024;
/** About what Node reads from one socket in a turn, and less than an `Output` passes on in one. */
const BULK_BYTES_PER_TURN = 1792 * 1024;

/** Why reading has stopped. It goes on when no reason is left. */
export const Pause = { store: 1, held: 2, unreadReplies: 4, turnstile: 8, turn: 16 } as const;

export interface LinkListener {
  /** In the middle of a large body, how much of it is worth reading at once. */
  readonly wantedBytes?: number;
  onData(bytes: Buffer): void;
  /** Deliveries may go on. */
  onDrained(): void;
  sendHeartbeat(): void;
  /** The socket is gone, for this reason if it was the broker's doing. */
  onClosed(reason: string | undefined): void;
}

/** A client's socket, with what every protocol needs around it: back-pressure both ways, heartbeats and deadlines. */
export class Link implements HeartbeatPeer {
  readonly output: Output;
  listener: LinkListener;
  readCount = 0;
  receivedBytes = 0;
  readonly #socket: Duplex;
  readonly #host: Host;
  #pauses = 0;
  #bulkBytes = 0;
  #backlogAtCongestion = Infinity;
  #deadline: NodeJS.Timeout | undefined;
  #stopHeartbeat: (() => void) | undefined;
  #dropReason: string | undefined;

  constructor(socket: Duplex, host: Host, listener: LinkListener) {
    this.#socket = socket;
    this.#host = host;
    this.listener = listener;
    this.output = new Output(socket, host.pool, host.broker.turn, () => {
      this.#backlogAtCongestion = Infinity;
      this.unpause(Pause.unreadReplies);
      this.listener.onDrained();
    });
    socket.on("data", (bytes: Buffer) => {
      this.#onData(bytes);
      if (bytes.length === NODE_READ_BYTES) this.#readLargeBody();
    });
    // A client that has half-closed, and does not read, would otherwise keep the socket for ever.
    socket.on("end", () => this.expectClose());
    socket.on("error", () => {}); // "close" follows.
    socket.on("close", () => {
      this.clearDeadline();
      this.#stopHeartbeat?.();
      this.output.shut();
      this.listener.onClosed(this.#dropReason);
    });
  }

  get writeCount(): number {
    return this.output.writeCount;
  }

  get isMuted(): boolean {
    return (this.#pauses & ~(Pause.unreadReplies | Pause.turn)) !== 0;
  }

  startHeartbeat(intervalMs: number): void {
    if (intervalMs > 0 && !this.#socket.destroyed) this.#stopHeartbeat = startHeartbeat(this, intervalMs);
  }

  sendHeartbeat(): void {
    if (this.#socket.writableLength > 0) return;
    this.listener.sendHeartbeat();
    this.output.flush();
  }

  onSilence(): void {
    this.drop("missed heartbeats from client");
  }

  setDeadline(delayMs: number, reason: string): void {
    this.clearDeadline();
    if (!this.#socket.destroyed) this.#deadline = setTimeout(() => this.drop(reason), delayMs);
  }

  clearDeadline(): void {
    clearTimeout(this.#deadline);
  }

  /** Stops delivering, and drops the socket unless it closes soon. */
  expectClose(): void {
    this.output.shut();
    this.#stopHeartbeat?.();
    this.setDeadline(CLOSE_GRACE_MS, "the client did not finish closing");
  }

  /** Sends what is left, and closes. */
  end(): void {
    this.expectClose();
    this.output.flush();
    this.#socket.end();
    this.unpause(this.#pauses);
  }

  drop(reason: string): void {
    this.#dropReason = reason;
    this.#socket.destroy();
  }

  pause(reason: number): void {
    this.#pauses |= reason;
    this.#socket.pause();
  }

  unpause(reason: number): void {
    if ((this.#pauses & reason) === 0) return;
    this.#pauses &= ~reason;
    if (this.#pauses === 0) this.#socket.resume();
  }

  /** Call after handling publishes: a publisher that outruns the disk is not read from until it catches up. */
  keepPaceWithStore(): void {
    const store = this.#host.broker.store;
    if (!store.isCongested || this.#pauses & Pause.store) return;
    this.pause(Pause.store);
    store.whenRelieved(() => this.unpause(Pause.store));
  }

  /** Call after a read that was full, since more is then likely to be waiting. */
  #readLargeBody(): void {
    while (this.#pauses === 0) {
      const { wantedBytes = 0 } = this.listener;
      const bytes = wantedBytes > NODE_READ_BYTES ? bulkRead(this.#socket, wantedBytes) : undefined;
      if (bytes === undefined) return;
      this.#onData(bytes);
      this.#bulkBytes += bytes.length;
      if (this.#bulkBytes >= BULK_BYTES_PER_TURN) this.#awaitNextTurn();
      if (bytes.length < wantedBytes) return;
    }
  }

  #awaitNextTurn(): void {
    this.#bulkBytes = 0;
    this.pause(Pause.turn);
    this.#host.broker.clock.defer(() => this.unpause(Pause.turn));
  }

  #onData(bytes: Buffer): void {
    this.readCount++;
    this.receivedBytes += bytes.length;
    this.listener.onData(bytes);
    const { isCongested, backlogBytes } = this.output;
    if (!isCongested) return;
    // Deliveries have stopped, so whatever is added from here on is replies.
    this.#backlogAtCongestion = Math.min(this.#backlogAtCongestion, backlogBytes);
    if (backlogBytes - this.#backlogAtCongestion > UNREAD_REPLIES_MAX_BYTES) this.pause(Pause.unreadReplies);
  }
}
