import { type Change, type Entries, KEY_FIELDS, type Kind, type Policy, type PolicyKind } from "./entries.ts";

/** A view of the directory's entries. */
export interface Records {
  get<K extends Kind>(kind: K, ...key: string[]): Entries[K] | undefined;
  list<K extends Kind>(kind: K): Entries[K][];
}

export interface IndexedRecords extends Records {
  /** Costs only as much as that virtual host has. */
  policiesOf(kind: PolicyKind, vhost: string): Policy[];
}

function rowKey(kind: Kind, key: readonly string[]): string {
  return JSON.stringify([kind, ...key]);
}

function rowKeyOf({ kind, entry }: Change): string {
  const fields: readonly string[] = KEY_FIELDS[kind];
  return rowKey(
    kind,
    fields.map((field) => Reflect.get(entry, field)),
  );
}

/** The entries that are committed. */
export class Tables implements IndexedRecords {
  readonly #tables = new Map<Kind, Map<string, Change>>();
  /** By kind and virtual host, then by name. */
  readonly #policies = new Map<string, Map<string, Policy>>();

  get<K extends Kind>(kind: K, ...key: string[]): Entries[K] | undefined {
    return this.#tables.get(kind)?.get(rowKey(kind, key))?.entry as Entries[K] | undefined;
  }

  list<K extends Kind>(kind: K): Entries[K][] {
    return [...(this.#tables.get(kind)?.values() ?? [])].map(({ entry }) => entry as Entries[K]);
  }

  policiesOf(kind: PolicyKind, vhost: string): Policy[] {
    return [...(this.#policies.get(rowKey(kind, [vhost]))?.values() ?? [])];
  }

  apply(change: Change): void {
    if (change.kind === "policy" || change.kind === "operatorPolicy") this.#index(change);
    const table = this.#tables.get(change.kind) ?? new Map();
    this.#tables.set(change.kind, table);
    if (change.isRemoved) table.delete(rowKeyOf(change));
    else table.set(rowKeyOf(change), change);
  }

  /** The changes that would make these tables equal to the stored rows. */
  changesToward(rows: ReadonlyMap<string, Buffer>): Change[] {
    const changes: Change[] = [];
    for (const table of this.#tables.values()) {
      for (const [key, held] of table) if (!rows.has(key)) changes.push({ ...held, isRemoved: true });
    }
    for (const [key, value] of rows) {
      const [kind] = JSON.parse(key);
      const json = value.toString();
      if (JSON.stringify(this.#tables.get(kind)?.get(key)?.entry) === json) continue;
      changes.push({ kind, entry: JSON.parse(json), isRemoved: false });
    }
    return changes;
  }

  #index({ kind, entry, isRemoved }: Change & { kind: PolicyKind }): void {
    const key = rowKey(kind, [entry.vhost]);
    const policies = this.#policies.get(key) ?? new Map();
    if (isRemoved) policies.delete(entry.name);
    else policies.set(entry.name, entry);
    if (policies.size === 0) this.#policies.delete(key);
    else this.#policies.set(key, policies);
  }
}

/** Changes on top of the committed entries. Reading it shows them as if they were made. */
export class Draft implements Records {
  readonly #base: Records;
  readonly #changes = new Map<string, Change>();

  constructor(base: Records) {
    this.#base = base;
  }

  get changes(): Change[] {
    return [...this.#changes.values()];
  }

  get rows(): Map<string, Buffer | undefined> {
    const rowOf = ({ entry, isRemoved }: Change) => (isRemoved ? undefined : Buffer.from(JSON.stringify(entry)));
    return new Map([...this.#changes].map(([key, change]) => [key, rowOf(change)]));
  }

  get<K extends Kind>(kind: K, ...key: string[]): Entries[K] | undefined {
    const change = this.#changes.get(rowKey(kind, key));
    if (change === undefined) return this.#base.get(kind, ...key);
    return change.isRemoved ? undefined : (change.entry as Entries[K]);
  }

  list<K extends Kind>(kind: K): Entries[K][] {
    const kept = this.#base.list(kind).filter((entry) => !this.#changes.has(rowKeyOf({ kind, entry } as Change)));
    const added = this.changes.filter((change) => change.kind === kind && !change.isRemoved);
    return [...kept, ...added.map(({ entry }) => entry as Entries[K])];
  }

  /** Returns whether the entry is new. */
  put<K extends Kind>(kind: K, entry: Entries[K]): boolean {
    const change = { kind, entry, isRemoved: false } as Change;
    const key = rowKeyOf(change);
    const current = this.get(kind, ...JSON.parse(key).slice(1));
    if (JSON.stringify(current) !== JSON.stringify(entry)) this.#changes.set(key, change);
    return current === undefined;
  }

  /** Returns whether there was such an entry. */
  remove(kind: Kind, ...key: string[]): boolean {
    const entry = this.get(kind, ...key);
    if (entry) this.#changes.set(rowKey(kind, key), { kind, entry, isRemoved: true } as Change);
    return entry !== undefined;
  }
}
