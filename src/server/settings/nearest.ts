import { closest, distance } from "fastest-levenshtein";

/** Case and separators are left out, so that `dataDir` finds `data_dir`. */
function letters(name: string): string {
  return name.toLowerCase().replace(/[-_.\s]/g, "");
}

/** The known name that `name` is most likely a slip for, if any is close. */
export function nearest(name: string, known: readonly string[]): string | undefined {
  const wanted = letters(name);
  const candidates = known.map(letters);
  const best = closest(wanted, candidates);
  return distance(wanted, best) <= Math.max(1, wanted.length / 3) ? known[candidates.indexOf(best)] : undefined;
}

/** Also finds a name that is in the wrong group, or that lacks its unit. */
export function suggestion(name: string, known: readonly string[]): string {
  const lastPart = letters(name.slice(name.lastIndexOf(".") + 1));
  const found =
    nearest(name, known) ??
    known.find((candidate) => letters(candidate).includes(lastPart)) ??
    closest(name, [...known]);
  return `did you mean '${found}'?`;
}
