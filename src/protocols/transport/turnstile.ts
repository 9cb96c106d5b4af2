import { type Link, Pause } from "./link.ts";

const SILENCE_MAX_MS = 5000;

/**
 * When memory is short, lets connections that are in the middle of a large message finish it one at a time. All at
 * once, they could take any amount. If none did, what they have sent so far would be held for ever.
 */
export class Turnstile {
  /** What has arrived of all large messages that are incomplete. */
  bytes = 0;
  /** The first is being read from. */
  readonly #links = new Set<Link>();
  #watch: NodeJS.Timeout | undefined;

  enter(link: Link): void {
    if (this.#links.has(link)) return;
    if (this.#links.add(link).size === 1) this.#admitFirst();
    else link.pause(Pause.turnstile);
  }

  leave(link: Link): void {
    const [first] = this.#links;
    this.#links.delete(link);
    link.unpause(Pause.turnstile);
    if (link === first) this.#admitFirst();
  }

  #admitFirst(): void {
    clearInterval(this.#watch);
    const [link] = this.#links;
    if (link === undefined) return;
    link.unpause(Pause.turnstile);
    let { readCount } = link;
    this.#watch = setInterval(() => {
      if (link.isMuted) {
        // It waits for something else, so the others go first.
        this.leave(link);
        this.enter(link);
      } else if (link.readCount === readCount)
        link.drop("silent in the middle of a large message, while memory is short");
      readCount = link.readCount;
    }, SILENCE_MAX_MS);
  }
}
