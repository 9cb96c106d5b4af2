import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { setQuery, useAddress } from "../app/address.ts";
import { useOneVhost, useSession, useVhostFilter } from "../app/session.ts";
import type { Column } from "./table.tsx";

const TYPING_PAUSE_MS = 150;

interface QueryInputProps {
  readonly label: string;
  readonly parameter: string;
  readonly placeholder?: string;
}

/** A box whose text goes into the address as it is typed. */
export function QueryInput({ label, parameter, placeholder = label }: QueryInputProps): VNode {
  const value = useAddress().query[parameter] ?? "";
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<number | undefined>(undefined);

  // Before the paint, so that the box and what it filters change together.
  useLayoutEffect(() => {
    if (input.current && timer.current === undefined) input.current.value = value;
  }, [value]);
  // At once, or what was typed could change the address of the next page.
  useLayoutEffect(() => () => clearTimeout(timer.current), []);

  function onInput(): void {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      timer.current = undefined;
      setQuery({ [parameter]: input.current?.value, page: undefined });
    }, TYPING_PAUSE_MS);
  }
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={placeholder}
      autocapitalize="off"
      spellcheck={false}
      onInput={onInput}
    />
  );
}

/** Appears only where there is more than one virtual host to choose from. */
export function VhostFilter({ exactlyOne = false }: { exactlyOne?: boolean }): VNode | null {
  const { vhosts } = useSession();
  const [filter, one] = [useVhostFilter(), useOneVhost()];
  if (vhosts.length < 2 && filter === "") return null;
  return (
    <select
      aria-label="Virtual host"
      value={exactlyOne ? one : filter}
      onChange={(event) => setQuery({ vhost: event.currentTarget.value, page: undefined })}
    >
      {!exactlyOne && <option value="">All virtual hosts</option>}
      {vhosts.map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function useVhostColumn(): Column<{ readonly vhost: string }> | false {
  const filter = useVhostFilter();
  const isNeeded = useSession().vhosts.length > 1 && filter === "";
  return isNeeded && { title: "Virtual host", sort: "vhost", minor: true, cell: ({ vhost }) => vhost };
}
