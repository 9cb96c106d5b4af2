import { Pacer } from "../../broker/pacer.ts";
import { HttpError } from "./errors.ts";
import { type Call, JsonText } from "./route.ts";

export const PAGE_SIZE = { usual: 100, max: 500 } as const;
const COLUMN_MAX_DEPTH = 16;
const PIECE_CHARACTERS = 128 * 1024;

export const COLUMNS_QUERY = { columns: "The fields to return, separated by commas. A dot reaches into an object." };

export const LIST_QUERY = {
  page: "Return this page, counted from 1, inside an object with the counts.",
  page_size: `Items on a page: ${PAGE_SIZE.usual} unless given, ${PAGE_SIZE.max} at most.`,
  name: "Only items whose name contains this, in either case.",
  use_regex: "With `true`, `name` is a regular expression.",
  sort: "The field to sort by. A dot reaches into an object.",
  sort_reverse: "With `true`, the highest first.",
  ...COLUMNS_QUERY,
};

type Fields = Record<string, unknown>;

function fieldAt(item: unknown, path: readonly string[]): unknown {
  let value = item;
  for (const name of path) value = value && Object.hasOwn(value, name) ? (value as Fields)[name] : undefined;
  return value;
}

type Picker = (value: unknown) => unknown;

function pickerOf(paths: readonly (readonly string[])[]): Picker {
  if (paths.some((path) => path.length === 0)) return (value) => value;
  const names = new Set(paths.map(([first]) => first as string));
  const inside = (name: string) => paths.filter(([first]) => first === name).map((path) => path.slice(1));
  const pickers = [...names].map((name) => ({ name, pick: pickerOf(inside(name)) }));
  return function pickFrom(value): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(pickFrom);
    const present = pickers.filter(({ name }) => Object.hasOwn(value, name));
    return Object.fromEntries(present.map(({ name, pick }) => [name, pick((value as Fields)[name])]));
  };
}

/** Returns a function that keeps the fields which `columns` names. */
export function columnsOf(query: URLSearchParams): Picker {
  const columns = query.get("columns");
  return pickerOf(columns ? columns.split(",").map((column) => column.trim().split(".", COLUMN_MAX_DEPTH)) : [[]]);
}

/** What is missing comes first. */
function compare(a: unknown, b: unknown): number {
  if (a === b) return 0;
  if (a === undefined || a === null || b === undefined || b === null) return Number(a != null) - Number(b != null);
  return (a as string) < (b as string) ? -1 : Number((a as string) > (b as string));
}

async function nameTestOf({ node, query }: Call): Promise<(name: string) => boolean> {
  const wanted = query.get("name") ?? "";
  if (query.get("use_regex") !== "true") return (name) => name.toLowerCase().includes(wanted.toLowerCase());
  const { patterns } = node.directory;
  await patterns.check(`(?i)${wanted}`);
  const pattern = patterns.compile(`(?i)${wanted}`);
  return (name) => pattern.test(name);
}

function readPaging(query: URLSearchParams, count: number): { page: number; size: number } | undefined {
  if (!query.has("page")) return undefined;
  const page = Number(query.get("page"));
  const size = Number(query.get("page_size") ?? PAGE_SIZE.usual);
  if (![page, size].every((value) => Number.isInteger(value) && value > 0) || size > PAGE_SIZE.max) {
    const reason = `Invalid pagination parameters: page number ${query.get("page")}, page size ${size}`;
    throw new HttpError(400, "invalid_pagination_parameters", reason);
  }
  if (page > 1 && (page - 1) * size >= count) {
    throw new HttpError(400, "page_out_of_range", `Page out of range, page: ${page} page size: ${size}, len: ${count}`);
  }
  return { page, size };
}

interface Piece {
  readonly text: string;
  readonly isLast: boolean;
}

async function nextPiece(pacer: Pacer, parts: Iterator<string>): Promise<Piece> {
  let text = "";
  while (text.length < PIECE_CHARACTERS) {
    if (pacer.isDue) await pacer.pause();
    const part = parts.next();
    if (part.done) return { text, isLast: true };
    text += part.value;
  }
  return { text, isLast: false };
}

/** Sends text as it is made, so that a long answer neither holds up messages nor is in memory all at once. */
export function streamText(pacer: Pacer, contentType: string, parts: Iterator<string>, start = ""): Response {
  const body = new ReadableStream<Uint8Array>({
    start: (controller) => controller.enqueue(Buffer.from(start)),
    async pull(controller) {
      const { text, isLast } = await nextPiece(pacer, parts);
      controller.enqueue(Buffer.from(text));
      if (isLast) controller.close();
    },
  });
  return new Response(body, { headers: { "content-type": contentType } });
}

/** Answers with an array, or with an object that has it as `items` beside the fields of `around`. */
export async function jsonArray<Item>(
  { node }: Call,
  items: readonly Item[],
  show: (item: Item) => unknown,
  around?: object,
): Promise<Response | JsonText> {
  function* parts(): Iterator<string> {
    yield around ? `${JSON.stringify(around).slice(0, -1)},"items":[` : "[";
    for (const [index, item] of items.entries()) yield (index > 0 ? "," : "") + JSON.stringify(show(item));
    yield around ? "]}" : "]";
  }
  const [pacer, rest] = [new Pacer(node.clock), parts()];
  const { text, isLast } = await nextPiece(pacer, rest);
  return isLast ? new JsonText(text) : streamText(pacer, "application/json", rest, text);
}

/** For lists that are long, and whose items are costly to describe. */
interface Economies<Item> {
  /** Does what must be waited for before these items are described. */
  prepare?(items: readonly Item[]): Promise<void>;
  /** Returns a way to describe an item that need only give the field at this path. */
  describeForSort?(path: readonly string[]): (item: Item) => object;
}

/**
 * Answers with a list, filtered, sorted and paged as `LIST_QUERY` says. Unless it is sorted, the items keep their
 * order, and only those that are sent are prepared and described.
 */
export async function list<Item extends object>(
  call: Call,
  items: Iterable<Item>,
  describe: (item: Item) => object,
  nameOf: (item: Item) => string | readonly string[] = (item) => (item as { name?: string }).name ?? "",
  { prepare, describeForSort }: Economies<Item> = {},
): Promise<Response | JsonText> {
  const { node, query } = call;
  const pacer = new Pacer(node.clock);
  const all = [...items];
  let rows = all;
  if (query.get("name")) {
    const test = await nameTestOf(call);
    const matches = await pacer.map(all, (item) => [nameOf(item)].flat().some(test));
    rows = all.filter((_, index) => matches[index]);
  }
  const paging = readPaging(query, rows.length);

  const sortPath = query.get("sort")?.split(".");
  if (sortPath) {
    await prepare?.(rows);
    const describeKey = describeForSort?.(sortPath) ?? describe;
    const keyed = await pacer.map(rows, (item) => ({ item, key: fieldAt(describeKey(item), sortPath) }));
    rows = keyed.sort((a, b) => compare(a.key, b.key)).map(({ item }) => item);
  }
  if (query.get("sort_reverse") === "true") rows.reverse();

  const shown = paging ? rows.slice((paging.page - 1) * paging.size, paging.page * paging.size) : rows;
  const counts = paging && {
    total_count: all.length,
    filtered_count: rows.length,
    item_count: shown.length,
    page: paging.page,
    page_size: paging.size,
    page_count: Math.ceil(rows.length / paging.size),
  };
  const narrow = columnsOf(query);
  await prepare?.(shown);
  return jsonArray(call, shown, (item) => narrow(describe(item)), counts);
}

export function byName<Item extends { readonly name: string }>(items: Iterable<Item>): Item[] {
  return [...items].sort((a, b) => compare(a.name, b.name));
}
