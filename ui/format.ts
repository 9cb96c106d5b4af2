const LOCALE = "en";
const WHOLE = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });
const PRECISE = new Intl.NumberFormat(LOCALE, {
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
  maximumFractionDigits: 0,
});
const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const TIME_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export const formatCount = (count: number): string => WHOLE.format(count);

export const formatCompact = (count: number): string => COMPACT.format(count);

export const formatRate = (perSecond: number): string =>
  `${(Math.abs(perSecond) < 10 ? SMALL : WHOLE).format(perSecond)}/s`;

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${(power === 0 ? WHOLE : PRECISE).format(bytes / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

export const formatByteRate = (perSecond: number): string => `${formatBytes(perSecond)}/s`;

export function formatDuration(ms: number): string {
  const [unit, unitMs] = TIME_UNITS.find(([, size]) => ms >= size) ?? ["ms", 1];
  const amount = ms / unitMs;
  return `${(amount < 10 && unit !== "s" ? SMALL : WHOLE).format(amount)} ${unit}`;
}

export function formatTime(ms: number): string {
  // Publishers can put any number in a timestamp.
  return Number.isNaN(new Date(ms).getTime()) ? `${ms}` : DATE_TIME.format(ms);
}

export function formatRelative(ms: number): string {
  const aheadMs = ms - Date.now();
  if (Math.abs(aheadMs) < 1000) return "just now";
  return aheadMs > 0 ? `in ${formatDuration(aheadMs)}` : `${formatDuration(-aheadMs)} ago`;
}

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatValue = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

export const exchangeLabel = (name: string): string => name || "(default)";
