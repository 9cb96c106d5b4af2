const PAGE_SLOTS = 512;

/** From the narrowest. `empty` marks a slot that has no value. */
const WIDTHS = [
  { Values: Int8Array, empty: -(2 ** 7) },
  { Values: Int16Array, empty: -(2 ** 15) },
  { Values: Int32Array, empty: -(2 ** 31) },
  { Values: Float64Array, empty: -Infinity },
] as const;

/** The values of neighbouring numbers, in the narrowest array that holds them all exactly. */
class Page {
  used = 0;
  #width = 0;
  #empty: number = WIDTHS[0].empty;
  #values: Int8Array | Int16Array | Int32Array | Float64Array = new Int8Array(PAGE_SLOTS).fill(this.#empty);

  get(slot: number): number | undefined {
    const value = this.#values[slot];
    return value === this.#empty ? undefined : value;
  }

  set(slot: number, value: number): void {
    if (this.#values[slot] === this.#empty) this.used++;
    this.#values[slot] = value;
    while ((this.#values[slot] !== value || value === this.#empty) && this.#widen()) this.#values[slot] = value;
  }

  delete(slot: number): void {
    if (this.#values[slot] !== this.#empty) this.used--;
    this.#values[slot] = this.#empty;
  }

  #widen(): boolean {
    const wider = WIDTHS[this.#width + 1];
    if (wider === undefined) return false;
    const values = new wider.Values(PAGE_SLOTS);
    for (let slot = 0; slot < PAGE_SLOTS; slot++) values[slot] = this.get(slot) ?? wider.empty;
    this.#values = values;
    this.#empty = wider.empty;
    this.#width++;
    return true;
  }
}

/** A finite number for each of some messages, at one to eight bytes each, outside the JavaScript heap. */
export class SeqColumn {
  readonly #pages = new Map<number, Page>();
  /** The last page to become empty, since in a short queue that happens after every message. */
  #spare: Page | undefined;

  get(seq: number): number | undefined {
    return this.#pages.get(Math.floor(seq / PAGE_SLOTS))?.get(seq % PAGE_SLOTS);
  }

  set(seq: number, value: number): void {
    const pageNumber = Math.floor(seq / PAGE_SLOTS);
    let page = this.#pages.get(pageNumber);
    if (page === undefined) {
      page = this.#spare ?? new Page();
      this.#spare = undefined;
      this.#pages.set(pageNumber, page);
    }
    page.set(seq % PAGE_SLOTS, value);
  }

  delete(seq: number): void {
    const pageNumber = Math.floor(seq / PAGE_SLOTS);
    const page = this.#pages.get(pageNumber);
    page?.delete(seq % PAGE_SLOTS);
    if (page?.used !== 0) return;
    this.#pages.delete(pageNumber);
    this.#spare = page;
  }

  /** Deletes all but these. */
  keepOnly(seqs: readonly number[]): void {
    const values = seqs.map((seq) => this.get(seq));
    this.#pages.clear();
    seqs.forEach((seq, index) => {
      const value = values[index];
      if (value !== undefined) this.set(seq, value);
    });
  }
}
