import { byName, LIST_QUERY, list, PAGE_SIZE } from "../listing.ts";
import { nodeNameOf } from "../managed-node.ts";
import { responseOf } from "../route.ts";
import { bodiesOf, changed, compareText, type Gathering, type Survey } from "./survey.ts";

const UNPAGED = { page: undefined, page_size: undefined };
const AS_THEY_COME = Object.fromEntries(Object.keys(LIST_QUERY).map((name) => [name, undefined]));

interface Item {
  readonly vhost?: string;
  readonly queue?: { readonly vhost?: string };
  readonly timestamp?: number;
}

interface Page {
  readonly total_count: number;
  readonly filtered_count: number;
  readonly items: Item[];
}

/** What `Item` has is needed to put the parts in order, whichever columns were asked for. */
function columnsFor({ call: { query } }: Survey): string | undefined {
  const asked = query.get("columns");
  return asked ? [asked, "vhost,queue.vhost,timestamp", query.get("sort") ?? "vhost"].join() : undefined;
}

function vhostOf({ vhost, queue }: Item): string {
  return vhost ?? queue?.vhost ?? "";
}

/**
 * For a list of which each node has a part. `inOrder` must give the order that a single broker would. Each node filters
 * and sorts its part, and sends only the items that could be on the page.
 */
function joinedList(inOrder: (a: Item, b: Item) => number): Gathering {
  return async (survey) => {
    const { call, askAll } = survey;
    const { query } = call;
    const columns = columnsFor(survey);
    const join = async (parts: Item[][]): Promise<Response> => {
      const items = parts.flatMap((part) => (query.get("sort_reverse") === "true" ? part.reverse() : part));
      return responseOf(await list(changed(call, { name: undefined }), items.sort(inOrder), (item) => item));
    };
    const wholeParts = async (): Promise<Item[][]> => bodiesOf(await askAll({ ...UNPAGED, columns }));
    if (!query.has("page")) return join(await wholeParts());

    const size = Number(query.get("page_size") ?? PAGE_SIZE.usual);
    const needed = Number(query.get("page")) * size;
    const fitsOnePage = Number.isInteger(needed) && needed > 0 && needed <= PAGE_SIZE.max;
    const pages = bodiesOf<Page>(await askAll({ page: "1", page_size: String(fitsOnePage ? needed : 1), columns }));
    const joined = await join(fitsOnePage ? pages.map(({ items }) => items) : await wholeParts());
    const sum = (field: "total_count" | "filtered_count"): number => pages.reduce((n, page) => n + page[field], 0);
    const [total_count, filtered_count] = [sum("total_count"), sum("filtered_count")];
    const page_count = Math.ceil(filtered_count / size);
    return { ...((await joined.json()) as Page), total_count, filtered_count, page_count };
  };
}

export const listByVhost = joinedList((a, b) => compareText(vhostOf(a), vhostOf(b)));

export const listNewestFirst = joinedList((a, b) => (b.timestamp ?? 0) - (a.timestamp ?? 0));

/** Every node lists them all, and has figures for its own. */
export const listVhosts: Gathering = async ({ call, askAll }) => {
  const [own, ...others] = bodiesOf<{ name: string; cluster_state: object }[]>(await askAll(AS_THEY_COME));
  const served = others.flat().filter(({ cluster_state }) => Object.keys(cluster_state).length > 0);
  const elsewhere = new Map(served.map((vhost) => [vhost.name, vhost]));
  return list(call, own, (vhost) => elsewhere.get(vhost.name) ?? vhost);
};

export const listNodes: Gathering = async ({ call, cluster, askAll }) => {
  const running = bodiesOf<{ name: string }[]>(await askAll(AS_THEY_COME)).flat();
  const silent = cluster.silentNodes
    .map((address) => ({ name: nodeNameOf(address), type: "disc", running: false }))
    .filter(({ name }) => !running.some((node) => node.name === name));
  return list(call, byName([...running, ...silent]), (node) => node);
};
