import { createContext } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import { type Query, withQuery } from "../api/paths.ts";

/** What follows the `#`. It holds all that is needed to show the same view again. */
export interface Address {
  readonly path: string;
  readonly query: Readonly<Record<string, string | undefined>>;
}

export const AddressContext = createContext<Address>({ path: "", query: {} });

export const useAddress = (): Address => useContext(AddressContext);

export const hrefOf = (path: string, query: Query = {}): string => `#/${withQuery(path, query)}`;

function parseAddress(hash: string): Address {
  const [path = "", ...search] = hash.replace(/^#\/?/, "").split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

/** The present address, with some of its parameters changed. */
export const hrefWith = ({ path, query }: Address, changes: Query): string => hrefOf(path, { ...query, ...changes });

/** For filters and the like, which should not each leave a step in the browser's history. */
export function setQuery(changes: Query): void {
  location.replace(hrefWith(parseAddress(location.hash), changes));
}

export function goTo(path: string, query?: Query): void {
  location.assign(hrefOf(path, query));
}

export function useBrowserAddress(): Address {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return useMemo(() => parseAddress(hash), [hash]);
}
