import type { Duplex } from "node:stream";

/** How long one side gets to take what is left after the other has gone. */
const LINGER_MS = 2000;

function carry(from: Duplex, to: Duplex): void {
  from.pipe(to);
  from.on("error", () => {}); // "close" follows.
  from.on("close", () => {
    if (to.destroyed) return;
    const timer = setTimeout(() => to.destroy(), LINGER_MS);
    to.on("close", () => clearTimeout(timer));
    to.unpipe(from).resume().end();
  });
}

/** Joins two streams both ways, with back-pressure, until either closes. */
export function splice(one: Duplex, other: Duplex): void {
  carry(one, other);
  carry(other, one);
}
