type Listener<Arguments extends unknown[]> = (...args: Arguments) => void;

/** Calls the user's code, whose failure is thrown where it cannot leave the client half way through something. */
export function callSafely<Arguments extends unknown[]>(listener: Listener<Arguments>, ...args: Arguments): void {
  try {
    listener(...args);
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

export class Emitter<Events extends Record<keyof Events, unknown[]>> {
  readonly #listeners: { [Name in keyof Events]?: Set<Listener<Events[Name]>> } = {};

  /** Returns a function that removes the listener. */
  on<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): () => void {
    const listeners = this.#listeners[name] ?? new Set();
    this.#listeners[name] = listeners.add(listener);
    return () => void listeners.delete(listener);
  }

  /** Returns whether anyone listens. */
  emit<Name extends keyof Events>(name: Name, ...args: Events[Name]): boolean {
    const listeners = [...(this.#listeners[name] ?? [])];
    for (const listener of listeners) callSafely(listener, ...args);
    return listeners.length > 0;
  }
}
