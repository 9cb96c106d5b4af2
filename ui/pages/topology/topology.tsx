import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { DEFAULT_EXCHANGE, exchangePath, pathOf, withQuery } from "../../api/paths.ts";
import type { Binding, Exchange, Explanation, Fields, Queue } from "../../api/shapes.ts";
import { type Reading, useRead } from "../../api/use-read.ts";
import { setQuery, useAddress } from "../../app/address.ts";
import { useOneVhost } from "../../app/session.ts";
import { QueryInput, VhostFilter } from "../../components/filters.tsx";
import { parseTyped } from "../../components/form-values.ts";
import { PageHeader } from "../../components/page.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { exchangeLabel, formatCount } from "../../format.ts";
import { Drawing } from "./drawing.tsx";
import { graphOf, type Topology, type Trace, traceOf } from "./graph.ts";
import { filterGraph, foldGraph, withoutIdleBuiltIns } from "./narrow.ts";
import { UnroutableMessages } from "./unroutable.tsx";
import { Verdict } from "./verdict.tsx";

const REFRESH = { everyMs: 10_000 };
const EXCHANGE_COLUMNS = "name,vhost,type,alternate_exchange";
const QUEUE_COLUMNS = "name,vhost,consumers,messages_ready,arguments,effective_policy_definition";

function useTopology(vhost: string): Reading<Topology> {
  const exchanges = useRead<Exchange[]>(withQuery(pathOf("exchanges", vhost), { columns: EXCHANGE_COLUMNS }), REFRESH);
  const queues = useRead<Queue[]>(withQuery(pathOf("queues", vhost), { columns: QUEUE_COLUMNS }), REFRESH);
  const bindings = useRead<Binding[]>(pathOf("bindings", vhost), REFRESH);
  const data = useMemo(
    () =>
      exchanges.data &&
      queues.data &&
      bindings.data && { vhost, exchanges: exchanges.data, queues: queues.data, bindings: bindings.data },
    [vhost, exchanges.data, queues.data, bindings.data],
  );
  return { data, error: exchanges.error ?? queues.error ?? bindings.error };
}

/** Reads `name=value, other=5`. */
function parseHeaders(text: string): Fields {
  const pairs = [...text.matchAll(/([^=,]+)=([^,]*)/g)];
  return Object.fromEntries(pairs.map(([, name = "", value = ""]) => [name.trim(), parseTyped(value.trim())]));
}

/** The one with the most bindings, so that typing a key is enough to see something. */
function likeliestExchange({ bindings }: Topology): string {
  const sources = Map.groupBy(
    bindings.filter(({ source }) => source !== ""),
    ({ source }) => source,
  );
  return [...sources].sort(([, a], [, b]) => b.length - a.length)[0]?.[0] ?? DEFAULT_EXCHANGE;
}

function Graph({ topology, traced }: { topology: Topology; traced: Trace | undefined }): VNode {
  const { search = "" } = useAddress().query;
  const whole = useMemo(() => graphOf(topology), [topology]);
  const [matching, graph] = useMemo(() => {
    const filtered = filterGraph(withoutIdleBuiltIns(whole, traced), search, traced);
    return [filtered, foldGraph(filtered, traced)];
  }, [whole, search, traced]);
  if (graph.nodes.length === 0) {
    if (search) return <Empty title="No exchange or queue matches">Try a shorter part of the name.</Empty>;
    return (
      <Empty title="Nothing to draw yet">Declare a queue and bind it to an exchange, and they will appear here.</Empty>
    );
  }
  return (
    <>
      {graph !== matching && (
        <p class="graph-note">
          This is only a part of {formatCount(matching.nodes.length)} exchanges and queues. Filter by name to see the
          rest.
        </p>
      )}
      <Drawing graph={graph} traced={traced} />
    </>
  );
}

function Explorer({ topology }: { topology: Topology }): VNode {
  const { vhost, exchanges } = topology;
  const { query } = useAddress();
  const likeliest = useMemo(() => likeliestExchange(topology), [topology]);
  const { exchange = likeliest, key = "", headers = "" } = query;
  const isTracing = Boolean(query.exchange || key || headers);
  const body = { routing_key: key, headers: parseHeaders(headers) };
  const explained = useRead<Explanation>(isTracing ? exchangePath({ vhost, name: exchange }, "explain") : undefined, {
    ...REFRESH,
    body,
  });
  const traced = useMemo(() => explained.data && traceOf(vhost, explained.data), [vhost, explained.data]);
  return (
    <div class="card">
      <div class="toolbar tracer">
        <select
          aria-label="Exchange"
          value={exchange}
          onChange={(event) => setQuery({ exchange: event.currentTarget.value })}
        >
          {exchanges.map(({ name }) => (
            <option key={name} value={name || DEFAULT_EXCHANGE}>
              {exchangeLabel(name)}
            </option>
          ))}
        </select>
        <QueryInput label="Routing key" parameter="key" placeholder="Type a routing key to trace it" />
        <QueryInput label="Headers" parameter="headers" placeholder="Headers: name=value, …" />
        {isTracing && (
          <button type="button" onClick={() => setQuery({ exchange: undefined, key: undefined, headers: undefined })}>
            Clear
          </button>
        )}
      </div>
      {explained.error && <p class="verdict danger">The key cannot be traced: {explained.error.message}</p>}
      {explained.data && <Verdict explanation={explained.data} vhost={vhost} />}
      <Graph topology={topology} traced={traced} />
    </div>
  );
}

export function TopologyPage(): VNode {
  const vhost = useOneVhost();
  return (
    <>
      <PageHeader title="Topology">
        <VhostFilter exactlyOne />
        <QueryInput label="Filter by name" parameter="search" />
      </PageHeader>
      <Loaded reading={useTopology(vhost)}>
        {(topology) => (
          <>
            <Explorer topology={topology} />
            <UnroutableMessages vhost={vhost} />
          </>
        )}
      </Loaded>
    </>
  );
}
