const PAGE_SHIFT = 14;
const PAGE_ENTRIES = 1 << PAGE_SHIFT;

/** A min-heap of (time, id) pairs at 16 bytes each. It grows by pages, so it never needs twice its size. */
export class TimeHeap {
  size = 0;
  #pages = [new Float64Array(8)];

  /** Infinity when it is empty. */
  get firstMs(): number {
    return this.size === 0 ? Infinity : this.#timeAt(0);
  }

  push(timeMs: number, id: number): void {
    let index = this.size++;
    this.#makeRoom(index);
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (this.#precedes(parent, timeMs, id)) break;
      this.#put(index, this.#timeAt(parent), this.#idAt(parent));
      index = parent;
    }
    this.#put(index, timeMs, id);
  }

  /** Removes the earliest entry and returns its id. Of equal times, the lowest id comes first. */
  pop(): number {
    const first = this.#idAt(0);
    const size = --this.size;
    const timeMs = this.#timeAt(size);
    const id = this.#idAt(size);
    let index = 0;
    for (let child = 1; child < size; child = 2 * index + 1) {
      if (child + 1 < size && this.#precedes(child + 1, this.#timeAt(child), this.#idAt(child))) child++;
      if (!this.#precedes(child, timeMs, id)) break;
      this.#put(index, this.#timeAt(child), this.#idAt(child));
      index = child;
    }
    this.#put(index, timeMs, id);
    if (this.#pages.length > (size >> PAGE_SHIFT) + 2) this.#pages.pop();
    return first;
  }

  filter(keep: (id: number) => boolean): void {
    const count = this.size;
    this.size = 0;
    // Pushing writes no further than the entry just read.
    for (let index = 0; index < count; index++) {
      if (keep(this.#idAt(index))) this.push(this.#timeAt(index), this.#idAt(index));
    }
    this.#pages.length = Math.min(this.#pages.length, (this.size >> PAGE_SHIFT) + 1);
  }

  #makeRoom(index: number): void {
    const page = this.#pages[index >> PAGE_SHIFT];
    if (page === undefined) this.#pages.push(new Float64Array(2 * PAGE_ENTRIES));
    else if (index < PAGE_ENTRIES && 2 * index === page.length) {
      const larger = new Float64Array(2 * page.length);
      larger.set(page);
      this.#pages[0] = larger;
    }
  }

  #precedes(index: number, timeMs: number, id: number): boolean {
    const ownMs = this.#timeAt(index);
    return ownMs < timeMs || (ownMs === timeMs && this.#idAt(index) < id);
  }

  #timeAt(index: number): number {
    return (this.#pages[index >> PAGE_SHIFT] as Float64Array)[2 * (index & (PAGE_ENTRIES - 1))] as number;
  }

  #idAt(index: number): number {
    return (this.#pages[index >> PAGE_SHIFT] as Float64Array)[2 * (index & (PAGE_ENTRIES - 1)) + 1] as number;
  }

  #put(index: number, timeMs: number, id: number): void {
    const page = this.#pages[index >> PAGE_SHIFT] as Float64Array;
    page[2 * (index & (PAGE_ENTRIES - 1))] = timeMs;
    page[2 * (index & (PAGE_ENTRIES - 1)) + 1] = id;
  }
}
