import { firstIndexWhere } from "../broker/collections/sorted.ts";
import type { Segment } from "./segment.ts";

/** A log's segments in order. There are gaps where everything is settled. */
export class SegmentList {
  items: Segment[] = [];
  #recent: Segment | undefined;

  find(seq: number): Segment | undefined {
    if (this.#recent?.holds(seq)) return this.#recent;
    const segment = this.items[this.indexFrom(seq)];
    if (segment === undefined || seq < segment.firstSeq) return undefined;
    this.#recent = segment;
    return segment;
  }

  /** The index of the first segment that ends after `seq`. */
  indexFrom(seq: number): number {
    const items = this.items;
    return firstIndexWhere(0, items.length, (index) => (items[index] as Segment).endSeq > seq);
  }

  remove(segment: Segment): void {
    if (this.items[this.items.length - 1] === segment) this.items.pop();
    else this.replace(this.indexFrom(segment.firstSeq), 1, []);
    this.#recent = undefined;
  }

  replace(index: number, count: number, segments: readonly Segment[]): void {
    if (segments.length <= 1) this.items.splice(index, count, ...segments);
    else this.items = [...this.items.slice(0, index), ...segments, ...this.items.slice(index + count)];
    this.#recent = undefined;
  }
}
