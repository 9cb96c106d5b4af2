const INITIAL_CAPACITY = 8;

/** A first-in, first-out list of numbers in a ring buffer. */
export class NumberDeque {
  length = 0;
  #items = new Float64Array(INITIAL_CAPACITY);
  #head = 0;

  at(index: number): number {
    return this.#items[(this.#head + index) & (this.#items.length - 1)] as number;
  }

  set(index: number, value: number): void {
    this.#items[(this.#head + index) & (this.#items.length - 1)] = value;
  }

  push(value: number): void {
    if (this.length === this.#items.length) this.#resize(this.length * 2);
    this.set(this.length++, value);
  }

  shift(): number {
    const value = this.at(0);
    this.#head = (this.#head + 1) & (this.#items.length - 1);
    this.length--;
    if (this.#items.length > 4096 && this.length < this.#items.length / 8) this.#resize(this.#items.length / 4);
    return value;
  }

  #resize(capacity: number): void {
    const items = new Float64Array(capacity);
    const beforeWrap = this.#items.subarray(this.#head, this.#head + this.length);
    items.set(beforeWrap);
    items.set(this.#items.subarray(0, this.length - beforeWrap.length), beforeWrap.length);
    this.#items = items;
    this.#head = 0;
  }
}
