const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const TIME_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(1, bytes)) / 10), BYTE_UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

export function formatDuration(ms: number): string {
  const [unit, size] = TIME_UNITS.find(([, each]) => ms >= each) ?? ["ms", 1];
  return `${Math.floor(ms / size)} ${unit}`;
}

export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** As they are typed on the command line. */
export function formatPairs(pairs: object | undefined): string {
  const show = (value: unknown): string => (typeof value === "string" && value !== "" ? value : JSON.stringify(value));
  return Object.entries(pairs ?? {})
    .map(([name, value]) => `${name}=${show(value)}`)
    .join(" ");
}

/** The names whose value is true. */
export function formatTraits(traits: Readonly<Record<string, unknown>>): string {
  return Object.keys(traits)
    .filter((name) => traits[name])
    .join(", ");
}

export function exchangeName(name: string): string {
  return name || "(default)";
}
