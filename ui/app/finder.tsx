import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { pathOf, withQuery } from "../api/paths.ts";
import type { Page } from "../api/shapes.ts";
import { useRead } from "../api/use-read.ts";
import { Icon, type IconName } from "../components/icon.tsx";
import { goTo, hrefOf } from "./address.ts";
import { SECTIONS } from "./routes.tsx";
import { hasRole, useSession } from "./session.ts";

const ASKED_OF_EACH = 100;
const SHOWN_MAX = 10;
const STEPS: Readonly<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1 };

interface Place {
  readonly path: string;
  readonly title: string;
  readonly icon: IconName;
  readonly note?: string;
}

function useNamed(collection: string, icon: IconName, text: string): Place[] {
  const showsVhost = useSession().vhosts.length > 1;
  const path = withQuery(collection, { name: text, page: 1, page_size: ASKED_OF_EACH, columns: "name,vhost" });
  const { data } = useRead<Page<{ name: string; vhost: string }>>(text ? path : undefined, { everyMs: Infinity });
  return (data?.items ?? []).map(({ name, vhost }) => {
    return {
      path: pathOf(collection, vhost, name),
      title: name,
      icon,
      note: showsVhost ? `${icon} in ${vhost}` : icon,
    };
  });
}

function usePlaces(text: string): Place[] {
  const { user } = useSession();
  const sections = SECTIONS.filter(({ role }) => hasRole(user, role));
  const all = [...useNamed("queues", "queue", text), ...useNamed("exchanges", "exchange", text), ...sections];
  if (text === "") return sections;
  const placeIn = ({ title }: Place): number => title.toLowerCase().indexOf(text.toLowerCase());
  // Filtered again, because the broker's answers may still be those for an earlier text.
  const matches = all.filter((place) => placeIn(place) >= 0);
  return matches.sort((a, b) => placeIn(a) - placeIn(b) || a.title.length - b.title.length).slice(0, SHOWN_MAX);
}

function FinderDialog({ onClose }: { onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState("");
  const [chosenPath, choose] = useState<string>();
  const places = usePlaces(text.trim());
  const chosen = places.find(({ path }) => path === chosenPath) ?? places[0];
  const idOf = ({ path }: Place): string => `place-${path}`;
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function onKeyDown(event: KeyboardEvent): void {
    const step = STEPS[event.key];
    // While Chinese or Japanese is being composed, these keys belong to the input method.
    if (chosen === undefined || event.isComposing || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step === undefined) {
      close();
      goTo(chosen.path);
    } else choose(places.at((places.indexOf(chosen) + step) % places.length)?.path);
  }
  return (
    <dialog ref={dialog} class="finder" aria-label="Go to" closedby="any" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Name of a queue, exchange or page"
        aria-expanded="true"
        aria-controls="places"
        aria-activedescendant={chosen && idOf(chosen)}
        placeholder="Name of a queue, exchange or page"
        autocapitalize="off"
        spellcheck={false}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div id="places" role="listbox" aria-label="Matches">
        {places.map((place) => (
          <a
            key={place.path}
            id={idOf(place)}
            role="option"
            aria-selected={place === chosen}
            tabIndex={-1}
            href={hrefOf(place.path)}
            onClick={close}
          >
            <Icon name={place.icon} /> <span class="clipped">{place.title}</span>
            <small class="clipped">{place.note}</small>
          </a>
        ))}
      </div>
      {places.length === 0 && <p class="empty">Nothing has that in its name.</p>}
    </dialog>
  );
}

/** Goes to a queue or an exchange from anywhere, by part of its name. */
export function Finder(): VNode {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    function openOnSlash(event: KeyboardEvent): void {
      if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, dialog")) return;
      event.preventDefault();
      setOpen(true);
    }
    addEventListener("keydown", openOnSlash);
    return () => removeEventListener("keydown", openOnSlash);
  }, []);
  return (
    <>
      <button type="button" class="find" aria-label="Go to" aria-keyshortcuts="/" onClick={() => setOpen(true)}>
        <Icon name="search" /> <span>Go to…</span> <kbd>/</kbd>
      </button>
      {isOpen && <FinderDialog onClose={() => setOpen(false)} />}
    </>
  );
}
