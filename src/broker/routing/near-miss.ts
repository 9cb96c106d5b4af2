import { type ByteString, toText } from "../../message/block.ts";
import { wordsOf } from "./topic.ts";

const TYPO_MAX_EDITS = 2;

export interface Miss {
  /** The lower, the nearer. */
  readonly distance: number;
  readonly reason: string;
}

/** How many parts must be added, dropped or replaced for the key to fit the pattern. */
function editsBetween(pattern: ArrayLike<string>, key: ArrayLike<string>, hasWildcards: boolean): number {
  let above = Array.from({ length: key.length + 1 }, (_, count) => count);
  for (const part of Array.from(pattern)) {
    const cost = hasWildcards && part === "#" ? 0 : 1;
    const row = [(above[0] as number) + cost];
    for (let i = 0; i < key.length; i++) {
      const fits = part === key[i] || (hasWildcards && part === "*");
      const skipped = Math.min(above[i + 1] as number, row[i] as number) + cost;
      row.push(Math.min(skipped, (above[i] as number) + (fits ? 0 : 1)));
    }
    above = row;
  }
  return above[key.length] as number;
}

function wordDifference(wanted: readonly string[], words: readonly string[], hasWildcards: boolean): string {
  const hashAt = hasWildcards ? wanted.indexOf("#") : -1;
  if (hashAt < 0 && wanted.length !== words.length) {
    return `the key has ${words.length} ${words.length === 1 ? "word" : "words"}, and the binding wants ${wanted.length}`;
  }
  const differs = (word: string, index: number): boolean => word !== words[index] && !(hasWildcards && word === "*");
  const at = wanted.slice(0, hashAt < 0 ? undefined : hashAt).findIndex(differs);
  const [word, wantedWord] = [words[at], wanted[at]];
  if (word === undefined || wantedWord === undefined) return "the key is one word away from the binding";
  return `word ${at + 1} is '${toText(word)}', and the binding wants '${toText(wantedWord)}'`;
}

/** Says how a key that does not match a binding's differs from it, if it is by a slip or by one word. */
export function keyMiss(bindingKey: ByteString, key: ByteString, hasWildcards: boolean): Miss | undefined {
  const [wanted, words] = [wordsOf(bindingKey), wordsOf(key)];
  if (editsBetween(wordsOf(bindingKey.toLowerCase()), wordsOf(key.toLowerCase()), hasWildcards) === 0) {
    return { distance: 0, reason: "only upper and lower case differ" };
  }
  if (!hasWildcards && editsBetween(wanted, words, true) === 0) {
    return { distance: 0, reason: "'*' and '#' are wildcards only on a topic exchange" };
  }
  const wordEdits = editsBetween(wanted, words, hasWildcards);
  if (wordEdits > 2) return undefined;
  const edits = editsBetween(bindingKey, key, false);
  // With nothing in common, every key of one word would be near every other.
  const isOneWordOff = wordEdits === 1 && Math.max(wanted.length, words.length) > 1;
  if (edits > TYPO_MAX_EDITS && !isOneWordOff) return undefined;
  return { distance: edits, reason: wordDifference(wanted, words, hasWildcards) };
}
