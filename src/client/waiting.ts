export interface Deferred<Value> {
  readonly promise: Promise<Value>;
  resolve(value: Value): void;
  reject(error: unknown): void;
}

export function defer<Value = void>(): Deferred<Value> {
  let settlers: Omit<Deferred<Value>, "promise"> | undefined;
  const promise = new Promise<Value>((resolve, reject) => {
    settlers = { resolve, reject };
  });
  return { promise, ...(settlers as Omit<Deferred<Value>, "promise">) };
}

/** Resolves to true when the promise settles either way, or to false when the time is up. It leaves no timer behind. */
export function waitAtMost(timeoutMs: number, promise: Promise<unknown> | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    const timer = setTimeout(resolve, timeoutMs, false);
    Promise.resolve(promise).then(finish, finish);
  });
}
