import { CommandError, Exit } from "../exit.ts";

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

function encodeSegment(name: string): string {
  // A server takes these as steps in the path, and would act on something else.
  if (/^\.{0,2}$/.test(name)) throw new CommandError(Exit.usage, `'${name}' cannot be used as a name in a URL`);
  return encodeURIComponent(name);
}

/** A path of the API, and what to call the thing there if it is missing. */
export class Place {
  readonly label: string;
  readonly #segments: readonly string[];
  readonly #query: Query;

  constructor(label: string, segments: readonly string[], query: Query = {}) {
    this.label = label;
    this.#segments = segments;
    this.#query = query;
  }

  get path(): string {
    const given = Object.entries(this.#query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)] as [string, string]));
    return this.#segments.map(encodeSegment).join("/") + (given.length > 0 ? `?${search}` : "");
  }

  at(...segments: string[]): Place {
    return new Place(this.label, [...this.#segments, ...segments], this.#query);
  }

  with(query: Query): Place {
    return new Place(this.label, this.#segments, { ...this.#query, ...query });
  }
}

export function apiPlace(...segments: string[]): Place {
  return new Place(`/api/${segments.join("/")} at this URL`, ["api", ...segments]);
}

/** A thing that belongs to the whole broker, such as a user. */
export function named(kind: string, name: string): Place {
  return new Place(`${kind} '${name}'`, ["api", `${kind}s`, name]);
}

/** A thing in a virtual host, such as a queue. */
export function inVhost(kind: string, vhost: string, name: string, collection = `${kind}s`): Place {
  return new Place(`${kind} '${name}' in vhost '${vhost}'`, ["api", collection, vhost, name]);
}

/** The default exchange has no name, so the API gives it one. */
export function exchangePlace(vhost: string, name: string): Place {
  return inVhost("exchange", vhost, name || "amq.default");
}

/** All things of a kind, in one virtual host or in every one. */
export function listed(collection: string, vhost: string | undefined): Place {
  return vhost === undefined ? apiPlace(collection) : new Place(`vhost '${vhost}'`, ["api", collection, vhost]);
}
