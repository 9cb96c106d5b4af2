import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Api, ApiError } from "./api.ts";

const REFRESH_MS = 2000;
/** A slow answer is asked for less often, so that an open console does not add to a broker's troubles. */
const REST = { timesTaken: 10, maxMs: 30_000 };

export const ApiContext = createContext<Api | undefined>(undefined);

export const useApi = (): Api => useContext(ApiContext) as Api;

export interface Reading<Answer> {
  readonly data?: Answer;
  readonly error?: ApiError;
  /** The answer is to an earlier query. */
  readonly isStale?: boolean;
}

interface ReadOptions {
  /** Infinity reads once, and again only after a change. */
  readonly everyMs?: number;
  readonly body?: unknown;
  /** Reads again whenever this changes. */
  readonly reloadKey?: unknown;
}

const withoutQuery = (path: string | undefined): string | undefined => path?.split("?")[0];

/**
 * Keeps an answer from the API fresh while the tab is in view. The last answer stays while only the query changes, and
 * while the broker is out of reach, so that the page does not flicker or go blank.
 */
export function useRead<Answer>(path: string | undefined, options: ReadOptions = {}): Reading<Answer> {
  const api = useApi();
  const { everyMs = REFRESH_MS, body, reloadKey } = options;
  const subject = withoutQuery(path);
  const [reading, setReading] = useState<Reading<Answer> & { readonly path?: string }>({});

  useEffect(() => {
    if (path === undefined) return undefined;
    let timer: number | undefined;
    let latest: AbortController | undefined;

    const read = async (): Promise<void> => {
      clearTimeout(timer);
      latest?.abort();
      latest = new AbortController();
      const { signal } = latest;
      const startedMs = performance.now();
      const result: Reading<Answer> = await api.read<Answer>(path, body, signal).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (signal.aborted) return;
      const isUnreachable = result.error?.status === 0;
      setReading((last) => ({ ...(isUnreachable && withoutQuery(last.path) === subject && last), ...result, path }));
      const restMs = Math.min((performance.now() - startedMs) * REST.timesTaken, REST.maxMs);
      const waitMs = isUnreachable ? REFRESH_MS : Math.max(everyMs, restMs);
      if (waitMs < Infinity) timer = setTimeout(readIfSeen, waitMs);
    };
    const readIfSeen = (): void => {
      if (!document.hidden) void read();
    };

    void read();
    const stopListening = api.on("changed", read);
    if (everyMs < Infinity) document.addEventListener("visibilitychange", readIfSeen);
    return () => {
      latest?.abort();
      clearTimeout(timer);
      stopListening();
      document.removeEventListener("visibilitychange", readIfSeen);
    };
  }, [api, path, everyMs, reloadKey, JSON.stringify(body)]);

  return withoutQuery(reading.path) === subject ? { ...reading, isStale: reading.path !== path } : {};
}
