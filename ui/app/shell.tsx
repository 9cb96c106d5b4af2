import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Overview, User, Vhost } from "../api/shapes.ts";
import { useApi, useRead } from "../api/use-read.ts";
import { Icon } from "../components/icon.tsx";
import { hrefOf, useAddress } from "./address.ts";
import { Finder } from "./finder.tsx";
import { CurrentPage, SECTIONS } from "./routes.tsx";
import { hasRole, SessionContext, useVhostFilter } from "./session.ts";

const NOTICE_MS = 5000;

interface ShellProps {
  readonly user: User;
  toggleTheme(): void;
}

function Sidebar({ user, toggleTheme, notify }: ShellProps & { notify(text: string): void }): VNode {
  const api = useApi();
  const [current] = useAddress().path.split("/");
  const vhost = useVhostFilter();
  const nav = useRef<HTMLElement>(null);
  // On a phone the sections are a strip that scrolls sideways.
  useLayoutEffect(() => {
    nav.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [current]);
  const logOut = (): Promise<unknown> => api.change("POST", "logout").catch((error) => notify(error.message));
  return (
    <aside class="sidebar">
      <a class="brand" href="#/">
        <img src="console/logo.svg" alt="" /> Leveret
      </a>
      <Finder />
      <nav ref={nav} aria-label="Sections">
        {SECTIONS.filter(({ role }) => hasRole(user, role)).map(({ path, title, icon }) => (
          <a key={path} href={hrefOf(path, { vhost })} aria-current={path === current ? "page" : undefined}>
            <Icon name={icon} /> {title}
          </a>
        ))}
      </nav>
      <div class="account">
        <span class="clipped" title={user.name}>
          {user.name}
        </span>
        <button type="button" class="quiet" onClick={toggleTheme} aria-label="Switch theme" title="Switch theme">
          <Icon name="theme" />
        </button>
        <button type="button" class="quiet" onClick={logOut} aria-label="Log out" title="Log out">
          <Icon name="leave" />
        </button>
      </div>
    </aside>
  );
}

function UnreachableBanner(): VNode | null {
  const api = useApi();
  const [since, setSince] = useState<Date>();
  useEffect(() => api.on("unreachable", () => setSince((earlier) => earlier ?? new Date())), [api]);
  useEffect(() => api.on("reached", () => setSince(undefined)), [api]);
  if (since === undefined) return null;
  return (
    <p class="banner" role="alert">
      <strong>The broker has not answered since {since.toLocaleTimeString()}.</strong> What you see is from before then.
      Check that it is running and that you can reach it; this page keeps trying.
    </p>
  );
}

function AlarmBanner(): VNode | null {
  const alarm = useRead<Overview>("overview?columns=alarm", { everyMs: 5000 }).data?.alarm;
  if (!alarm) return null;
  if (alarm.includes("database")) {
    return (
      <p class="banner" role="alert">
        <strong>Publishers are blocked: a node is {alarm}.</strong> Check PostgreSQL and its standby; service resumes by
        itself.
      </p>
    );
  }
  return (
    <p class="banner" role="alert">
      <strong>Publishers are blocked: the broker is {alarm}.</strong> Consumers still run. Free some, or drain or purge{" "}
      <a href={hrefOf("queues", { sort: "-messages" })}>the longest queues</a>.
    </p>
  );
}

/** All that surrounds a page once the user is known. */
export function Shell({ user, toggleTheme }: ShellProps): VNode {
  const { path } = useAddress();
  const main = useRef<HTMLElement>(null);
  const vhosts = useRead<Vhost[]>("vhosts?columns=name", { everyMs: 30_000 }).data?.map(({ name }) => name) ?? [];
  const [notice, setNotice] = useState<{ text: string }>();
  const notify = (text: string): void => setNotice({ text });

  useEffect(() => {
    const timer = setTimeout(setNotice, NOTICE_MS, undefined);
    return () => clearTimeout(timer);
  }, [notice]);
  // As after loading a page, the keyboard and the eye start from the top of the new view.
  useLayoutEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <SessionContext.Provider value={{ user, vhosts, notify }}>
      <div class="shell">
        <Sidebar user={user} toggleTheme={toggleTheme} notify={notify} />
        <main ref={main} tabIndex={-1}>
          <div class="banners">
            <UnreachableBanner />
            <AlarmBanner />
          </div>
          <CurrentPage />
        </main>
      </div>
      <output class="notice">{notice?.text}</output>
    </SessionContext.Provider>
  );
}
