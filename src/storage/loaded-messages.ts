import type { Message } from "../message/message.ts";

const PAGE_SLOTS = 32;

interface Page {
  readonly firstSeq: number;
  readonly slots: (Message | undefined)[];
  count: number;
}

/**
 * One log's messages that have been read back from chunks. They are mostly neighbours, so they share small pages:
 * a map entry for each took a tenth of the time of draining a backlog.
 */
export class LoadedMessages {
  readonly #pages = new Map<number, Page>();
  #recent: Page | undefined;

  get(seq: number): Message | undefined {
    const page = this.#pageOf(seq);
    return page?.slots[seq - page.firstSeq];
  }

  set(seq: number, message: Message): void {
    const page = this.#pageOf(seq) ?? this.#addPage(seq);
    if (page.slots[seq - page.firstSeq] === undefined) page.count++;
    page.slots[seq - page.firstSeq] = message;
  }

  delete(seq: number): void {
    const page = this.#pageOf(seq);
    if (page?.slots[seq - page.firstSeq] === undefined) return;
    page.slots[seq - page.firstSeq] = undefined;
    if (--page.count > 0) return;
    this.#pages.delete(page.firstSeq);
    this.#recent = undefined;
  }

  /** Cheap for those that are gone already, as most are by the time they are evicted. */
  deleteAll(seqs: readonly number[]): void {
    let absentFromSeq = -Infinity;
    for (const seq of seqs) {
      if (seq >= absentFromSeq && seq < absentFromSeq + PAGE_SLOTS) continue;
      if (this.#pageOf(seq) === undefined) absentFromSeq = firstSeqOf(seq);
      else this.delete(seq);
    }
  }

  clear(): void {
    this.#pages.clear();
    this.#recent = undefined;
  }

  #pageOf(seq: number): Page | undefined {
    const firstSeq = firstSeqOf(seq);
    if (this.#recent?.firstSeq !== firstSeq) this.#recent = this.#pages.get(firstSeq);
    return this.#recent;
  }

  #addPage(seq: number): Page {
    const page = { firstSeq: firstSeqOf(seq), slots: new Array<Message | undefined>(PAGE_SLOTS), count: 0 };
    this.#pages.set(page.firstSeq, page);
    return page;
  }
}

function firstSeqOf(seq: number): number {
  return seq - (seq % PAGE_SLOTS);
}
