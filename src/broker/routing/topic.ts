import type { ByteString } from "../../message/block.ts";
import type { OnMatch, RoutedMessage, Router, RouterBinding } from "./router.ts";

class TrieNode {
  readonly parent: TrieNode | undefined;
  readonly word: string;
  literals: Map<string, TrieNode> | undefined;
  star: TrieNode | undefined;
  hash: TrieNode | undefined;
  bindings: Set<RouterBinding> | undefined;
  visitedAtStep = 0;

  constructor(parent: TrieNode | undefined, word: string) {
    this.parent = parent;
    this.word = word;
  }

  child(word: string): TrieNode | undefined {
    if (word === "*") return this.star;
    return word === "#" ? this.hash : this.literals?.get(word);
  }

  setChild(word: string, node: TrieNode | undefined): void {
    if (word === "*") this.star = node;
    else if (word === "#") this.hash = node;
    else if (node) this.literals = (this.literals ?? new Map<string, TrieNode>()).set(word, node);
    else this.literals?.delete(word);
  }

  get isUnused(): boolean {
    return !(this.bindings?.size || this.literals?.size || this.star || this.hash);
  }
}

export function wordsOf(key: ByteString): string[] {
  return key === "" ? [] : key.split(".");
}

/** Follows every matching path at once and visits a node once per word, so runs of `#` cannot multiply the work. */
class TopicRouter implements Router {
  readonly routesByKeyAlone = true;
  readonly #root = new TrieNode(undefined, "");
  #step = 0;

  bind(binding: RouterBinding): void {
    const node = this.#nodeFor(binding.key);
    node.bindings = (node.bindings ?? new Set<RouterBinding>()).add(binding);
  }

  unbind(binding: RouterBinding): void {
    let node = this.#nodeFor(binding.key);
    node.bindings?.delete(binding);
    for (; node.parent && node.isUnused; node = node.parent) node.parent.setChild(node.word, undefined);
  }

  route(key: ByteString, _message: RoutedMessage, onMatch: OnMatch): void {
    let reached: TrieNode[] = [];
    this.#step++;
    this.#enter(this.#root, reached);
    for (const word of wordsOf(key)) {
      const next: TrieNode[] = [];
      this.#step++;
      for (const node of reached) {
        if (node.word === "#") this.#enter(node, next);
        this.#enter(node.star, next);
        this.#enter(node.literals?.get(word), next);
      }
      reached = next;
    }
    for (const node of reached) node.bindings?.forEach(onMatch);
  }

  /** Adds a node and the `#` nodes after it, since those match no word too. */
  #enter(first: TrieNode | undefined, reached: TrieNode[]): void {
    for (let node = first; node && node.visitedAtStep !== this.#step; node = node.hash) {
      node.visitedAtStep = this.#step;
      reached.push(node);
    }
  }

  #nodeFor(pattern: ByteString): TrieNode {
    let node = this.#root;
    for (const word of wordsOf(pattern)) {
      const child = node.child(word) ?? new TrieNode(node, word);
      node.setChild(word, child);
      node = child;
    }
    return node;
  }
}

export function topicRouter(): Router {
  return new TopicRouter();
}
