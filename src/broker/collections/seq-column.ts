const PAGE_SLOTS = 256;

interface Page {
  readonly values: number[];
  used: number;
}

/** A number for each of some messages. Neighbours share a page, so it costs a sixth of a Map and has no size limit. */
export class SeqColumn {
  readonly #pages = new Map<number, Page>();

  get(seq: number): number | undefined {
    const value = this.#pages.get(Math.floor(seq / PAGE_SLOTS))?.values[seq % PAGE_SLOTS];
    return Number.isNaN(value) ? undefined : value;
  }

  set(seq: number, value: number): void {
    const pageNumber = Math.floor(seq / PAGE_SLOTS);
    let page = this.#pages.get(pageNumber);
    if (page === undefined) {
      page = { values: new Array<number>(PAGE_SLOTS).fill(Number.NaN), used: 0 };
      this.#pages.set(pageNumber, page);
    }
    if (Number.isNaN(page.values[seq % PAGE_SLOTS])) page.used++;
    page.values[seq % PAGE_SLOTS] = value;
  }

  delete(seq: number): void {
    const pageNumber = Math.floor(seq / PAGE_SLOTS);
    const page = this.#pages.get(pageNumber);
    if (page === undefined || Number.isNaN(page.values[seq % PAGE_SLOTS])) return;
    page.values[seq % PAGE_SLOTS] = Number.NaN;
    if (--page.used === 0) this.#pages.delete(pageNumber);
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
